"""Cutting a text that is too long for a translator into parts that it can take."""

import re
from collections.abc import Callable

_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[。！？])")


def split_text(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Its sentences, each halved at a space until it fits."""
    return [part for sentence in _SENTENCE_END.split(text) if sentence.strip() for part in _halve(sentence, fits)]


def _halve(text: str, fits: Callable[[str], bool]) -> list[str]:
    if len(text) < 2 or fits(text):
        return [text]
    middle = len(text) // 2
    space = text.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if space < 0 else space
    return [part for half in (text[:cut], text[cut:]) if half.strip() for part in _halve(half, fits)]
