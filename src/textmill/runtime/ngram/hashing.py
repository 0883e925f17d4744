"""From character ids to the slots of their word and character n-grams."""

import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from textmill.runtime.codecs.ragged import Ragged

_MIX = np.uint32(0x9E3779B1)  # Odd, so that it has an inverse modulo 2**32.
_LETTER, _NOT_SPACE = 1, 2  # The two lowest bits of a character's code.


class Hashing(Protocol):
    """The settings of an `ngram` model that decide a text's slots."""

    words: int
    characters: tuple[int, int] | None
    spaces: bool | None
    bits: int | None


class Hasher:
    """Finds the slots of many texts at once, with no loop over texts or tokens."""

    def __init__(self, characters: Sequence[str], config: Hashing) -> None:
        self.bits, self._words, self._orders = config.bits or 16, config.words, config.characters or (3, 5)
        self._spaces = config.spaces is not False
        self._codes = np.array([_code(character) for character in characters], np.uint32)

    def __call__(self, texts: Ragged) -> Ragged:
        """Rows 2i and 2i + 1 are the slots in text i's word bag and character bag, each slot once."""
        # The texts stand in one line, with so many spaces between them that no n-gram touches two.
        gap = max(self._orders[1], self._words, 2) - 1
        spans = texts.lengths + gap
        gaps = (np.cumsum(spans) - spans)[:, None] + np.arange(gap)
        size = len(texts.values) + gaps.size
        inside = np.ones(size, bool)
        inside[gaps] = False
        line = np.zeros(size + gap, np.uint32)
        line[:size][inside] = self._codes.take(texts.values)
        # A key is a bag's number followed by a slot, so one sort groups the keys by bag and brings repeats together.
        bounds = shifted(np.arange(2 * len(texts) + 1), self.bits)
        bags, drop = np.repeat(bounds[:-1:2], spans), 32 - self.bits
        starts, words = self._split_words(line, np.append(gaps[:, : max(self._words - 1, 1)], size))
        word_bags = bags.take(starts[:-1])
        keys = [word_bags | hashes >> drop for hashes in _roll(words, len(word_bags), 1, self._words, seed=1)]
        if not self._spaces:
            kept = np.flatnonzero((line[:size] != 0) | ~inside)
            line, bags = np.append(line.take(kept), line[size:]), bags.take(kept)
        bags |= 1 << self.bits
        keys += [bags | hashes >> drop for hashes in _roll(line, len(bags), *self._orders, seed=2)]
        found = np.concatenate(keys)
        found.sort()
        found = found[first_of_run(found)]
        return Ragged(low_bits(found, self.bits), found.searchsorted(bounds))

    def _split_words(self, line: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each word starts, and its hash. A word is a run of letters, another sign, or a mark between texts."""
        letter = (line & _LETTER).astype(bool)
        begins = line != 0
        begins[1:] &= ~(letter[1:] & letter[:-1])
        begins[marks] = True
        starts = np.flatnonzero(begins)
        # A word's hash is the sum of code * MIX**place. One running sum gives all, and the spaces in it add 0.
        powers, inverses = _powers(len(line).bit_length())
        sums = np.cumsum(line * powers[: len(line)], dtype=np.uint32).take(starts - 1)
        hashes = np.zeros(len(starts) + self._words, np.uint32)
        hashes[1 : len(starts) - 1] = (sums[2:] - sums[1:-1]) * inverses.take(starts[1:-1])
        return starts, hashes


def chunks(texts: Ragged) -> Iterator[Ragged]:
    """Runs of at most 500 texts, whose keys fit in 32 bits and in the processor's cache."""
    offsets = texts.offsets
    work = offsets + 40 * np.arange(len(offsets))
    cuts = sorted({*work.searchsorted(np.arange(0, work[-1], 20_000)).tolist(), len(texts)})
    for start, end in pairwise(cuts):
        yield Ragged(texts.values[offsets[start] : offsets[end]], offsets[start : end + 1] - offsets[start])


def inverted(bags: Ragged) -> tuple[np.ndarray, Ragged]:
    """The different values in the bags, and for each the bags that hold it. A key is a value, then a bag's number."""
    bits = len(bags).bit_length()
    keys = shifted(bags.values, bits)
    keys |= np.repeat(np.arange(len(bags), dtype=keys.dtype), bags.lengths)
    keys.sort()
    starts = np.flatnonzero(first_of_run(keys >> bits))
    holders = Ragged(low_bits(keys, bits), np.append(starts, len(keys)).astype(np.int32))
    return (keys.take(starts) >> bits).astype(np.int64), holders


def _code(character: str) -> int:
    """A scrambled number for a character in either case: 0 for the space, and odd for what can be part of a word."""
    if character == " ":
        return 0
    letter = len(character) > 1 or unicodedata.category(character)[0] in "LMN"  # `<unk>` counts as a letter.
    scrambled = zlib.crc32(character.lower().encode("utf-8", "surrogatepass")) * int(_MIX) % 2**32
    return (scrambled & ~(_LETTER | _NOT_SPACE)) | _NOT_SPACE | (_LETTER if letter else 0)


def _roll(codes: np.ndarray, count: int, shortest: int, longest: int, seed: int) -> Iterator[np.ndarray]:
    """For each length, the hashes of the n-grams that start at the first `count` places."""
    hashes: Any = np.uint32(seed)
    for length in range(1, longest + 1):
        hashes = hashes + codes[length - 1 : length - 1 + count]
        hashes *= _MIX
        if length >= shortest:
            yield hashes


@cache
def _powers(bits: int) -> list[np.ndarray]:
    return [np.full(1 << bits, base, np.uint32).cumprod(dtype=np.uint32) for base in (_MIX, pow(int(_MIX), -1, 2**32))]


def scattered(numbers: np.ndarray, bits: int) -> np.ndarray:
    """A slot for each of some small numbers. Neighbours land far apart."""
    return ((numbers.astype(np.uint32) + 1) * _MIX >> 32 - bits).astype(np.int32)


def shifted(numbers: np.ndarray, bits: int) -> np.ndarray:
    """`numbers << bits`, in 32 bits where they fit, which sort twice as fast."""
    fits = int(numbers.max(initial=0)) << bits < 2**32
    return np.left_shift(numbers.astype(np.uint32 if fits else np.uint64), bits)


def low_bits(keys: np.ndarray, bits: int) -> np.ndarray:
    return (keys & (1 << bits) - 1).astype(np.uint32, copy=False).view(np.int32)


def first_of_run(ordered: np.ndarray) -> np.ndarray:
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first
