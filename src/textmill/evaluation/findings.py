"""What scoring a model yields, for the result files and the report."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textmill.evaluation.bootstrap import Interval

WORST_SHOWN = 25


@dataclass(frozen=True)
class Heatmap:
    name: str
    title: str
    axes: tuple[str, str]
    """What the rows are, and the columns."""
    rows: list[str]
    columns: list[str]
    values: np.ndarray
    shades: np.ndarray
    """From 0 to 1."""


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: list[tuple[Any, ...]]


@dataclass
class Findings:
    metrics: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, Interval] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """For `evaluation.json`."""
    warnings: list[str] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)
    """PNG files by name."""
    heatmaps: list[Heatmap] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
