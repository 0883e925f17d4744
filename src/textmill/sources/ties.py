"""What ties rows to one another: being copies, sharing a group, and their times. Splits and folds both go by it."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from textmill.runtime.schema import Schema
from textmill.sources.carve import common_rows, drawn_singly
from textmill.sources.copies import (
    OFTEN,
    repeats_for_table,
    repeats_for_text,
    repeats_unless_duplicated,
    text_key,
    texts_before_features,
    undisguised,
    without_features,
)

_SAMPLE_CELLS, _SAMPLE_ROWS = 500_000, 100
_MOST_CHAINED = 0.25
"""Copies may chain groups together, unless the longest chain then grows by this share of all rows."""
_CATEGORY_SHARE = 0.05
"""A text that fills more of the rows than this stands beside their features as a category does."""


@dataclass(frozen=True)
class Ties:
    """Each array has a value for each row."""

    keys: np.ndarray
    """Copies have one key. Sorting by it is the seeded shuffle."""
    classes: np.ndarray
    common: np.ndarray
    """Whether the input is a common one rather than a copy."""
    groups: np.ndarray | None = None
    """Keys like those of the inputs, and 0 for a row in no group."""
    times: np.ndarray | None = None
    """NaN for a row with no date."""

    def take(self, rows: np.ndarray) -> Ties:
        groups, times = (None if column is None else column[rows] for column in (self.groups, self.times))
        return Ties(self.keys[rows], self.classes[rows], self.common[rows], groups, times)

    def units(self, seed: int) -> np.ndarray:
        """For each row, the number of the unit that it may not leave. Units count from 0, in a shuffled order.

        A copy of an earlier date is no part of a unit, since a model in use would have learned that one too.
        """
        keys = drawn_singly(self.keys, self.common, seed)
        if self.times is not None:
            keys = keys ^ self.times.view(np.uint64)
        if self.groups is None:
            return _numbered(keys)
        groups = _numbered(np.where(self.groups == 0, keys, self.groups))
        if self.times is not None:
            return groups
        chained = _chained(groups, _numbered(keys))
        growth = np.bincount(chained).max() - np.bincount(groups).max()
        return chained if growth <= _MOST_CHAINED * len(keys) else groups


class Inputs:
    """Takes inputs a block at a time, and keeps a few numbers for each."""

    def __init__(self, schema: Schema, seed: int) -> None:
        self._rows, self._texts, self._cells = (
            _Copies(schema, seed),
            _Copies(schema, seed),
            texts_before_features(schema),
        )

    def add(self, inputs: list[str]) -> None:
        self._rows.add(inputs)
        if self._cells:
            self._texts.add(without_features(inputs, self._cells))

    def ties(self, classes: np.ndarray, read_again: Callable[[np.ndarray], Iterable[bytes]]) -> Ties:
        """`read_again` gives the inputs that a mask chooses. Features tell rows apart only if their text is common."""
        rows = self._rows.ties(classes, read_again)
        if not self._cells:
            return rows
        texts = self._texts.ties(classes, read_again)
        numbers = _numbered(texts.keys)
        common = texts.common | (np.bincount(numbers)[numbers] > max(OFTEN, _CATEGORY_SHARE * len(numbers)))
        return Ties(np.where(common, rows.keys, texts.keys), classes, common & rows.common)


class _Copies:
    """Among strings that are compared whole."""

    def __init__(self, schema: Schema, seed: int) -> None:
        self._schema, self._seed = schema, seed
        self._keys, self._repeats = bytearray(), array("i")
        self._spellings, self._copies = array("q"), array("q")  # Hashes that are only ever compared for equality.

    def add(self, texts: Sequence[str]) -> None:
        self._keys += b"".join([text_key(text, self._seed) for text in texts])
        if not self._schema.numeric:
            plain = undisguised(texts)
            self._spellings.extend(map(hash, texts))
            self._copies.extend(map(hash, plain))
            self._repeats.extend(map(repeats_for_text, plain))

    def ties(self, classes: np.ndarray, read_again: Callable[[np.ndarray], Iterable[bytes]]) -> Ties:
        keys = np.frombuffer(self._keys, "<u8")
        if self._schema.numeric:
            wanted = max(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self._schema.inputs))
            sample = list(read_again(np.random.default_rng(0).permutation(len(keys)) < wanted))
            return Ties(keys, classes, common_rows(keys, keys, classes, repeats_for_table(sample)))
        _, first_row, copy_of_row, copy_rows = np.unique(
            self._copies, return_index=True, return_inverse=True, return_counts=True
        )
        repeats = repeats_unless_duplicated(np.asarray(self._repeats)[first_row], copy_rows)
        keys = keys[first_row][copy_of_row]
        return Ties(keys, classes, common_rows(keys, np.asarray(self._spellings), classes, repeats[copy_of_row]))


def group_key(group: str, seed: int) -> bytes:
    """Eight bytes, whatever the group's case."""
    return text_key(group, seed) if group else bytes(8)


def _numbered(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def _chained(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Groups that hold copies of one text become one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, first_row = groups.max() + 1, np.unique(copies, return_index=True)[1]
    links = coo_array((np.ones(len(groups), bool), (groups, groups[first_row][copies])), (count, count))
    return np.asarray(connected_components(links, directed=False)[1][groups])
