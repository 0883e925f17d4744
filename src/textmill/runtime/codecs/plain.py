"""Normalizing many texts at once, by finding the few that need it."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from textmill.runtime.codecs.vocabulary import code_points
from textmill.runtime.normalize import normalize

PLAIN = (
    (0x20, 0x7E),
    (0xA1, 0x2FF),
    (0x400, 0x482),
    (0x2010, 0x2027),
    (0x3131, 0x318E),
    (0x4E00, 0x9FFF),
    (0xAC00, 0xD7A3),
)
"""Latin, Cyrillic, punctuation, Hangul and CJK: NFC leaves these alone in any order, and only one is a blank."""
_FEW = 24


def normalize_all(texts: Sequence[str]) -> list[str]:
    """`normalize` for each text."""
    if len(texts) < _FEW:
        return [normalize(text) for text in texts]
    points = code_points([" ".join(["", *texts, ""])])
    space = points == ord(" ")
    # Joined by spaces, a space at either end of a text shows as a double one too.
    suspect = _unusual().take(points[1:], mode="clip") | (space[1:] & space[:-1])
    normal = list(texts)
    if suspect.any():
        spans = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
        for row in np.flatnonzero(np.logical_or.reduceat(suspect, np.cumsum(spans) - spans)).tolist():
            normal[row] = normalize(texts[row])
    return normal


@cache
def _unusual() -> np.ndarray:
    """By code point. The last entry stands for every higher one."""
    table = np.ones(0x10000, bool)
    for first, last in PLAIN:
        table[first : last + 1] = False
    return table
