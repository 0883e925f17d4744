"""Sources of numbers that need no file: `gaussians`, `xor` and `digits`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field

from textmill.runtime.schema import Schema
from textmill.sources.reading import Table
from textmill.sources.settings import Source

_PLANE = Schema(task="classification", inputs=("x", "y"), target="label", numeric=True)
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
_XOR = np.array([0, 1, 1, 0])


class GaussiansSource(Source):
    """Equally likely unit Gaussians in the plane, one for each class."""

    rows: int = Field(10_000, ge=10, le=10_000_000)
    centers: tuple[tuple[float, float], ...] = Field(((3, 3), (3, -2)), min_length=2)

    def describe(self) -> Schema:
        return _PLANE

    def tables(self, name: str, scratch: Path) -> Iterator[tuple[str, Table]]:
        random = np.random.default_rng(self.seed)
        labels = random.integers(len(self.centers), size=self.rows)
        yield "train", _table(name, _PLANE, random.normal(np.array(self.centers)[labels]), labels)


class XorSource(Source):
    """Points scattered around the unit square's corners. The test split is the four corners themselves."""

    rows: int = Field(1000, ge=10, le=10_000_000)
    noise: float = Field(0.1, ge=0.001)

    def describe(self) -> Schema:
        return _PLANE

    def tables(self, name: str, scratch: Path) -> Iterator[tuple[str, Table]]:
        cases = np.arange(self.rows) % 4
        points = np.random.default_rng(self.seed).normal(_CORNERS[cases], self.noise)
        yield "train", _table(name, _PLANE, points, _XOR[cases])
        yield "test", _table(name, _PLANE, _CORNERS, _XOR)


class DigitsSource(Source):
    """scikit-learn's handwritten digits: 8 by 8 pixels from 0 to 16, row by row."""

    def describe(self) -> Schema:
        pixels = tuple(f"pixel_{row}_{column}" for row in range(8) for column in range(8))
        return Schema(task="classification", inputs=pixels, target="digit", numeric=True)

    def tables(self, name: str, scratch: Path) -> Iterator[tuple[str, Table]]:
        from sklearn.datasets import load_digits

        yield "train", _table(name, self.describe(), *load_digits(return_X_y=True))


def _table(name: str, schema: Schema, points: np.ndarray, labels: np.ndarray) -> Table:
    header = [*schema.inputs, schema.target]
    rows = ([*(f"{value:.6f}" for value in point), str(label)] for point, label in zip(points, labels, strict=True))
    return Table(name, header, list(range(len(header))), enumerate(rows, 1), has_header=False, unit="row")
