"""Which rows are copies of one another, and which only happen to be equal."""

import hashlib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from textmill.runtime.codecs.vocabulary import code_points
from textmill.runtime.schema import Schema

NEVER = 2**31 - 1
OFTEN = 10
"""This many exact repeats make an input a common one, unless it is too detailed for that."""
_REPLY_BYTES, _PHRASE_BYTES = 16, 40
_FEW_REPLIES = 30
_RATING_VALUES = 20
_CROWDED = 20
"""Rows meet by chance in a table that holds one in this many of the likely combinations."""
_SIGNS = re.compile(r"[:;]-?[()]|-(?<![\w-]-)(?=\d)|#(?<=\w#)")
"""Punctuation that carries meaning: a smiley, a minus sign, or the sharp of `C#`."""
_AS_SYMBOLS = str.maketrans(":;-()#", "\1\2\3\4\5\6")
_BETWEEN_DIGITS = re.compile(r"[ .,:/-](?<=\d.)[ .,:/-]*(?=\d)")


def texts_before_features(schema: Schema) -> int:
    """For `without_features`. It is 0 unless a row has both."""
    return schema.texts if schema.features else 0


def without_features(rows: Sequence[str], texts: int) -> Sequence[str]:
    """What makes rows copies: their first `texts` cells. A row with no text stays whole, and so do all if that is 0."""
    if not texts:
        return rows
    return [own if (own := "\t".join(row.split("\t")[:texts])).strip() else row for row in rows]


def undisguised(texts: Sequence[str]) -> list[str]:
    """What copies of each normalized text share, whatever their case, width, spacing, quotes and punctuation."""
    folded = unicodedata.normalize("NFKC", "\n".join(texts).replace("\N{ACUTE ACCENT}", "'")).casefold()
    # 1.5 is not 15, and a text that is all punctuation, such as a smiley, stays itself.
    signed = _SIGNS.sub(lambda sign: sign[0].translate(_AS_SYMBOLS), _BETWEEN_DIGITS.sub("\0", folded))
    points = code_points([signed])
    bare = points[_telling().take(points, mode="clip")].tobytes().decode("utf-32-le", "surrogatepass")
    return [text or whole for text, whole in zip(bare.split("\n"), folded.split("\n"), strict=True)][: len(texts)]


@cache
def _telling() -> np.ndarray:
    """By code point, whether it is other than punctuation, a space or an invisible mark."""
    kinds = map(unicodedata.category, map(chr, range(0x10000)))
    table = np.array([kind[0] not in "PZ" and kind != "Cf" for kind in kinds])
    table[list(b"`~")] = False
    return table


def text_key(text: str, seed: int) -> bytes:
    """Eight bytes. Sorting by them is the seeded shuffle."""
    return hashlib.blake2b(text.casefold().encode(), digest_size=8, salt=seed.to_bytes(8, "little")).digest()


def repeats_for_text(text: str) -> int:
    """From how many exact repeats an undisguised text counts as one that people write independently."""
    size = len(text.encode())
    return 1 if size <= _REPLY_BYTES else OFTEN if size <= _PHRASE_BYTES else NEVER


def repeats_unless_duplicated(repeats: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Given each text's `repeats` and `rows`, ask more of short texts whose count shows a duplicated file.

    Among real replies, more occur once than any other number of times, or they are few in all.
    """
    texts = np.bincount(rows[repeats == 1], minlength=rows.max() + 1)
    duplicated = texts[rows] > max(_FEW_REPLIES, texts[1])
    return np.where(duplicated, np.maximum(repeats, OFTEN), repeats)


def repeats_for_table(rows: Sequence[bytes]) -> int:
    """The same for rows of features, from a sample of them. Flags and ratings repeat; measurements do not."""
    mark = b"\t" if b"\t" in rows[0] else b","
    columns = [Counter(column) for column in zip(*(row.split(mark) for row in rows), strict=False)]
    shares = np.array([count for column in columns for count in column.values()]) / len(rows)
    if -shares @ np.log(shares) <= math.log(_CROWDED * len(set(rows))):
        return 1
    return OFTEN if max(map(len, columns)) <= _RATING_VALUES else NEVER
