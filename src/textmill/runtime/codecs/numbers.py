"""Rows of comma-separated numbers to standardized features."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from textmill.config import Config
from textmill.errors import UserError
from textmill.runtime.codecs.ragged import Ragged

_FARTHEST = 1e6  # In deviations; keeps a wild value from overflowing float32 inside a model.


class Scaler(Config):
    """Fitted on train only. A missing value becomes its column's mean."""

    mean: tuple[float, ...]
    scale: tuple[float, ...]

    def __len__(self) -> int:
        return len(self.mean)

    def encode(self, rows: Sequence[str]) -> Ragged:
        scaled = np.nan_to_num((parse_numbers(rows, len(self)) - self.mean) / self.scale)
        values = scaled.clip(-_FARTHEST, _FARTHEST).astype(np.float32).ravel()
        return Ragged(values, np.arange(len(rows) + 1) * len(self))

    def stacked(self, rows: Ragged) -> np.ndarray:
        return rows.values.reshape(len(rows), len(self)).copy()

    def saved(self, folder: Path) -> object:
        return self.model_dump()


def parse_numbers(rows: Sequence[str], width: int) -> np.ndarray:
    """(rows, width), with NaN where a value is missing. A blank row has every value missing."""
    table = np.empty(0)
    if len(rows) > 1 and rows[0].strip():
        with suppress(ValueError):  # NumPy's reader is thrice as quick, but takes no missing value.
            table = np.loadtxt(rows, delimiter=",", comments=None, ndmin=2)
    if table.shape != (len(rows), width):
        table = _parse_by_cell(rows, width)
    if np.isinf(table).any():
        raise UserError(f"{rows[int(np.isinf(table).any(1).argmax())][:80]!r} holds an infinite number")
    return table


def _parse_by_cell(rows: Sequence[str], width: int) -> np.ndarray:
    table = np.full((len(rows), width), np.nan)
    for index, row in enumerate(rows):
        if not row:
            continue
        cells = row.split(",")
        if len(cells) != width:
            raise UserError(f"expected {width} comma-separated numbers, but {row[:80]!r} has {len(cells)}")
        try:
            table[index] = [float(cell.strip() or "nan") for cell in cells]
        except ValueError:
            raise UserError(f"{row[:80]!r} holds something other than numbers; leave a missing one empty") from None
    return table


def fit_scaler(blocks: Iterable[Sequence[str]], width: int, scaling: str) -> Scaler:
    """`columns` scales each column alone; `shared` uses one scale for all, as pixels need; `none` only centres."""
    count, mean, squares = np.zeros((3, width))
    for rows in blocks:  # Welford's update, a block at a time: large offsets such as dates lose no precision.
        table = parse_numbers(rows, width)
        count += np.sum(~np.isnan(table), 0)
        before = table - mean
        mean += np.nansum(before, 0) / np.maximum(count, 1)
        squares += np.nansum(before * (table - mean), 0)
    variance = np.maximum(squares, 0) / np.maximum(count, 1)
    scale = np.sqrt({"columns": variance, "shared": np.full(width, variance.mean()), "none": np.ones(width)}[scaling])
    constant = scale <= 1e-12 * np.abs(mean)
    return Scaler(mean=tuple(mean.tolist()), scale=tuple(np.where(constant, 1.0, scale).tolist()))
