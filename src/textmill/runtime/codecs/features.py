"""Features that are categories, and features that stand beside a text. All are fitted on train only."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from textmill.config import Config
from textmill.runtime.cells import BadNumber, canonical_number, cell_text
from textmill.runtime.codecs.numbers import Scaler
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.records import columns_of
from textmill.runtime.schema import Schema

NO_TOKEN = -1
MOST_VALUES = 1000
_ROWS_A_RANGE, _MOST_RANGES = 8, 256


class Category(Config):
    """Each value is a token, whatever its case, and so is the empty cell. A value that train lacks gives none."""

    values: tuple[str, ...]
    shares: tuple[float, ...]
    """Of train's rows."""

    @classmethod
    def fit(cls, cells: Iterable[str]) -> Category:
        counts = Counter(map(_value, cells))
        values = sorted(counts, key=lambda value: (-counts[value], value))[:MOST_VALUES]
        return cls(values=tuple(values), shares=tuple(counts[value] / counts.total() for value in values))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {value: index for index, value in enumerate(self.values)}

    @property
    def depth(self) -> int:
        """The most tokens that a cell gives."""
        return 1

    def tokens(self, cells: Sequence[str], column: int) -> np.ndarray:
        """(cells, `depth`)."""
        return np.array([self.ids.get(_value(cell), NO_TOKEN) for cell in cells], np.int32).reshape(-1, 1)

    def centred(self, cells: Sequence[str]) -> np.ndarray:
        """(cells, values): 1 for its own value, less each value's share. So an unknown one reads as the mean."""
        tokens = self.tokens(cells, 0)
        return ((tokens == np.arange(len(self))) - np.array(self.shares, np.float32)) * (tokens != NO_TOKEN)


class Amount(Config):
    """A number gives a token for the half of train's numbers that it lies in, one for its quarter, and so on.

    So a linear model can learn any curve of it, and shares most weights between neighbouring numbers. Token 0 marks
    a missing number, and the ranges are numbered as the nodes of a binary heap are.
    """

    edges: tuple[float, ...]
    """Between the finest ranges."""
    missing: bool
    """Whether train has a row without it."""

    @classmethod
    def fit(cls, cells: Iterable[str]) -> Amount:
        every = np.fromiter((float(cell or "nan") for cell in cells), float)
        numbers = np.sort(every[~np.isnan(every)])
        levels = np.unique(numbers)
        ranges = min(2 ** int(np.log2(len(numbers) / _ROWS_A_RANGE + 2)), _MOST_RANGES)
        places = np.arange(1, len(levels))
        if len(levels) > ranges:
            cuts = numbers[np.arange(1, ranges) * len(numbers) // ranges]
            places = np.unique(levels.searchsorted(cuts).clip(1))
        edges = (levels[places - 1] + levels[places]) / 2
        return cls(edges=tuple(edges.tolist()), missing=len(numbers) < len(every))

    def __len__(self) -> int:
        return 2 << self.depth

    @property
    def depth(self) -> int:
        return max(len(self.edges).bit_length(), 1)

    def tokens(self, cells: Sequence[str], column: int) -> np.ndarray:
        numbers = np.array([float(cell or "nan") for cell in _numbers(cells, column)])
        leaves = np.searchsorted(self.edges, numbers) + (1 << self.depth)
        tokens = (leaves[:, None] >> np.arange(self.depth)).astype(np.int32)
        tokens[np.isnan(numbers)] = [0 if self.missing else NO_TOKEN] + [NO_TOKEN] * (self.depth - 1)
        return tokens


@dataclass(frozen=True)
class Mixed:
    """Features with no text, of which some are categories: the scaled numbers, and then a column for each value."""

    schema: Schema
    scaler: Scaler | None
    categories: list[Category]

    def __len__(self) -> int:
        return len(self.scaler or ()) + sum(map(len, self.categories))

    def encode(self, rows: Sequence[str]) -> Ragged:
        numbers, words = numbers_and_words(rows, self.schema)
        parts = [self.scaler.stacked(self.scaler.encode(numbers))] if self.scaler else []
        parts += [category.centred(cells) for category, cells in zip(self.categories, words, strict=True)]
        return Ragged(np.hstack(parts, dtype=np.float32).ravel(), np.arange(len(rows) + 1) * len(self))

    def stacked(self, rows: Ragged) -> np.ndarray:
        return rows.values.reshape(len(rows), len(self)).copy()

    def saved(self, folder: Path) -> object:
        scaler = self.scaler.model_dump() if self.scaler else None
        return {"scaler": scaler, "categories": [category.model_dump() for category in self.categories]}


def numbers_and_words(rows: Sequence[str], schema: Schema) -> tuple[list[str], list[Sequence[str]]]:
    """Of features with no text: each row's numbers joined by commas, and the cells of each category."""
    columns = dict(zip(schema.inputs, columns_of(rows, schema), strict=True))
    numbers = (_numbers(columns[name], at) for at, name in enumerate(columns) if name not in schema.categories)
    words = [cells for name, cells in columns.items() if name in schema.categories]
    return list(map(",".join, zip(*numbers, strict=True))), words


def _numbers(cells: Sequence[str], column: int) -> list[str]:
    numbers: list[str] = []
    try:
        numbers.extend(map(canonical_number, cells))
    except ValueError as error:
        raise BadNumber(str(error), len(numbers), column) from None
    return numbers


def _value(cell: str) -> str:
    """pandas makes the code 7 into 7.0 wherever its column has a gap."""
    value = cell_text(cell).casefold()
    return value[:-2] if value.endswith(".0") and value[:-2].lstrip("-").isdecimal() else value
