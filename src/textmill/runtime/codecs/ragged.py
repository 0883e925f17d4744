"""Rows of unequal length as one flat array, which can be saved as `.npy` and memory-mapped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy


@dataclass(frozen=True)
class Ragged:
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: np.ndarray | Sequence[int]) -> Ragged:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return cls(values, offsets)

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]]) -> Ragged:
        return cls.from_lengths(np.fromiter(chain.from_iterable(rows), np.int32), [len(row) for row in rows])

    @classmethod
    def load(cls, stem: Path) -> Ragged:
        values, offsets = (np.asarray(np.load(f"{stem}.{part}.npy", mmap_mode="r")) for part in ("values", "offsets"))
        return cls(values, offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: np.ndarray) -> Ragged:
        return self._gather(self.offsets[rows], self.lengths[rows])

    def joined(self, other: Ragged) -> Ragged:
        return Ragged.from_lengths(np.append(self.values, other.values), np.append(self.lengths, other.lengths))

    def trimmed(self, limit: int) -> Ragged:
        """The first `limit` values of each row."""
        if self.lengths.max(initial=0) <= limit:
            return self
        return self._gather(self.offsets[:-1], np.minimum(self.lengths, limit))

    def after(self, limit: int) -> Ragged:
        """What `trimmed` leaves out."""
        return self._gather(self.offsets[:-1] + limit, np.maximum(self.lengths - limit, 0))

    def where(self, kept: np.ndarray) -> Ragged:
        """`kept` has a truth for each value."""
        return Ragged(self.values[kept], np.append(0, np.cumsum(kept))[self.offsets])

    def merged(self, count: int) -> Ragged:
        """Each run of `count` rows as one."""
        return Ragged(self.values, self.offsets[::count])

    def padded(self, fill: int, width: int = 1) -> np.ndarray:
        """(rows, longest row or `width`), with `fill` on the right."""
        real = np.arange(self.lengths.max(initial=width)) < self.lengths[:, None]
        table = np.full(real.shape, fill, self.values.dtype)
        table[real] = self.values
        return table

    def _gather(self, starts: np.ndarray, lengths: np.ndarray) -> Ragged:
        shift = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        return Ragged.from_lengths(self.values[shift + np.arange(len(shift))], lengths)


def interleaved(parts: Sequence[Ragged]) -> Ragged:
    """The first row of each part, then the second of each, and so on."""
    values = np.concatenate([part.values for part in parts], dtype=np.int32)
    whole = Ragged.from_lengths(values, np.concatenate([part.lengths for part in parts]))
    return whole.take(np.arange(len(whole)).reshape(len(parts), -1).T.ravel())


@dataclass(frozen=True)
class Examples:
    """One split. A classifier's targets are each row's class, which is -1 if train lacks it, or its set of labels."""

    inputs: Ragged
    targets: Ragged

    @classmethod
    def load(cls, folder: Path) -> Examples:
        return cls(Ragged.load(folder / "input"), Ragged.load(folder / "target"))

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: np.ndarray) -> Examples:
        return Examples(self.inputs.take(rows), self.targets.take(rows))

    def joined(self, other: Examples) -> Examples:
        return Examples(self.inputs.joined(other.inputs), self.targets.joined(other.targets))


class RaggedWriter:
    """Appends blocks of rows to the two files that `Ragged.load` maps."""

    def __init__(self, values: BinaryIO, offsets: BinaryIO) -> None:
        self._values, self._offsets = values, offsets
        self._dtype = np.dtype(np.int32)
        self._size = self._rows = 0
        self.write_headers()
        offsets.write(np.zeros(1, np.int64).tobytes())

    def append(self, block: Ragged) -> None:
        self._values.write(block.values.tobytes())
        self._offsets.write((block.offsets[1:] + self._size).tobytes())
        self._dtype = block.values.dtype
        self._size += len(block.values)
        self._rows += len(block)

    def write_headers(self) -> None:
        """NumPy pads a header so that it can be rewritten in place when the array has grown."""
        for file, dtype, size in (self._values, self._dtype.str, self._size), (self._offsets, "<i8", self._rows + 1):
            file.seek(0)
            npy.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": (size,)})


@contextmanager
def writing_ragged(stem: Path) -> Iterator[RaggedWriter]:
    with open(f"{stem}.values.npy", "wb") as values, open(f"{stem}.offsets.npy", "wb") as offsets:
        writer = RaggedWriter(values, offsets)
        yield writer
        writer.write_headers()
