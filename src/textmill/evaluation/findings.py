"""What scoring a model yields, for the result files and the report."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textmill.evaluation.bootstrap import Interval

WORST_SHOWN = 25
SCALE = (0, 0.1, 0.25, 0.5, 1)
"""The shades that a heatmap's legend names."""
_WORD_START = "▁"
_ENDS = {"<sos>": "(start)", "<eos>": "(end)", "<unk>": "(unknown)"}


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
    """From 0 to 1, as a share of the row."""

    @property
    def counts(self) -> bool:
        """Whether it counts rows by their classes. Otherwise it holds weights between tokens."""
        return self.values.dtype.kind == "i"

    @property
    def labels(self) -> tuple[list[str], list[str]]:
        """Of the rows and of the columns, as they are shown."""
        return (self.rows, self.columns) if self.counts else (readable(self.rows), readable(self.columns))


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


def readable(tokens: list[str]) -> list[str]:
    """A tokenizer marks the pieces that start a word. A reader expects a hyphen on those that go on with one."""
    subwords, shown = any(token.startswith(_WORD_START) for token in tokens), []
    for before, token in zip(["", *tokens], tokens, strict=False):
        goes_on = subwords and before[-1:].isalpha() and token[:1].isalpha()
        shown.append(_ENDS.get(token) or "-" * goes_on + token.replace(_WORD_START, " ").strip() or "␣" * bool(token))
    return shown


def listed(names: Iterable[str]) -> str:
    shown = [repr(shortened(name, 40)) for name in names]
    return ", ".join(shown[:10]) + f" and {len(shown) - 10:,} more" * (len(shown) > 10)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
