"""Rows of comma-separated numbers to standardized features."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from textmill.config import Config
from textmill.runtime.cells import parse_numbers
from textmill.runtime.codecs.ragged import Ragged

FARTHEST = 1e6  # In deviations; keeps a wild value from overflowing float32 inside a model.
_MOSTLY = 0.95
"""A column of one value that is filled more often than this is a constant with gaps."""


class Scaler(Config):
    """Fitted on train only. A missing value becomes its column's mean."""

    mean: tuple[float, ...]
    scale: tuple[float, ...]
    constant: tuple[int, ...] = ()
    """The columns that never varied. They always read as 0, since a model's weights for them were never trained."""
    ticks: tuple[int, ...] = ()
    """The columns that held one value or nothing, as tick boxes do. Nothing and 0 read as -1, and all else as 1."""

    def __len__(self) -> int:
        return len(self.mean)

    def encode(self, rows: Sequence[str]) -> Ragged:
        table = parse_numbers(rows, len(self))
        scaled = np.nan_to_num((table - self.mean) / self.scale)
        if self.constant or self.ticks:
            scaled[:, self.constant] = 0
            scaled[:, self.ticks] = np.where(np.nan_to_num(table[:, self.ticks]), 1, -1)
        values = scaled.clip(-FARTHEST, FARTHEST).astype(np.float32).ravel()
        return Ragged(values, np.arange(len(rows) + 1) * len(self))

    def stacked(self, rows: Ragged) -> np.ndarray:
        return rows.values.reshape(len(rows), len(self)).copy()

    def saved(self, folder: Path) -> object:
        return self.model_dump()


def fit_scaler(blocks: Iterable[Sequence[str]], width: int, scaling: str) -> Scaler:
    """`columns` scales each column alone; `shared` uses one scale for all, as pixels need; `none` only centres."""
    count, mean, squares = np.zeros((3, width))
    total, low, high = 0, np.full(width, np.inf), np.full(width, -np.inf)
    for rows in blocks:  # Chan's update, a block at a time: large offsets such as dates lose no precision.
        table = parse_numbers(rows, width)
        low, high = np.fmin(low, np.fmin.reduce(table)), np.fmax(high, np.fmax.reduce(table))
        added = np.sum(~np.isnan(table), 0)
        centre, share = np.nansum(table, 0) / np.maximum(added, 1), added / np.maximum(count + added, 1)
        squares += np.nansum((table - centre) ** 2, 0) + (centre - mean) ** 2 * count * share
        mean += (centre - mean) * share
        count, total = count + added, total + len(table)
    constant = high - low <= 1e-14 * np.abs(mean)  # 0.1 + 0.2 is still 0.3.
    ticks = constant & (count > 0) & (high != 0) & (count < _MOSTLY * total)
    variance = squares / np.maximum(count, 1)
    scale = np.sqrt({"columns": variance, "shared": np.full(width, variance.mean()), "none": np.ones(width)}[scaling])
    return Scaler(
        mean=tuple(mean.tolist()),
        scale=tuple(np.where(constant | (scale == 0), 1.0, scale).tolist()),
        constant=tuple(np.flatnonzero(constant & ~ticks).tolist()),
        ticks=tuple(np.flatnonzero(ticks).tolist()),
    )
