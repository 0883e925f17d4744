"""Class names to numbers, and sets of labels to and from their written form."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from textmill.runtime.codecs.ragged import Ragged

UNSEEN = -1
UNSURE = "?"
"""The answer that withholds a set of labels. The empty answer is the set of none."""
_LABEL = re.compile(r'"((?:[^"]|"")*+)"|([^,]+)')


class Labels:
    """The classes of the training split, in sorted order. Any other label becomes `UNSEEN`."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.ids = {name: index for index, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, labels: Sequence[str]) -> Ragged:
        find = self.ids.get
        return Ragged(np.array([find(label, UNSEEN) for label in labels], np.int32), np.arange(len(labels) + 1))

    def stacked(self, rows: Ragged) -> np.ndarray:
        return rows.values.astype(np.int64)

    def learnable(self, rows: Ragged) -> np.ndarray:
        """The numbers of the rows that a model can learn from."""
        return np.flatnonzero(rows.values != UNSEEN)

    def saved(self, folder: Path) -> object:
        return self.names


class LabelSets(Labels):
    """A row holds the ids of its labels, without those that the training split lacks."""

    def encode(self, labels: Sequence[str]) -> Ragged:
        known = {one: [self.ids[name] for name in split_labels(one) if name in self.ids] for one in set(labels)}
        return Ragged.from_lists([known[one] for one in labels])

    def stacked(self, rows: Ragged) -> np.ndarray:
        """(rows, labels), true where the row has the label."""
        table = np.zeros((len(rows), len(self)), bool)
        table[rows.owners, rows.values] = True
        return table

    def learnable(self, rows: Ragged) -> np.ndarray:
        return np.arange(len(rows))

    def table(self, written: Sequence[str]) -> np.ndarray:
        return self.stacked(self.encode(written))

    def written(self, table: np.ndarray) -> list[str]:
        """Undoes `table`."""
        rows, columns = np.nonzero(table)
        names = [_quoted(self.names[column]) for column in columns.tolist()]
        ends = np.bincount(rows, minlength=len(table)).cumsum().tolist()
        return [",".join(names[start:end]) for start, end in zip([0, *ends], ends, strict=False)]


def join_labels(labels: Iterable[str]) -> str:
    """Sorted, and joined by commas. As in CSV, a label that holds a comma is put in quotes."""
    return ",".join(map(_quoted, sorted(set(labels))))


def split_labels(written: str) -> list[str]:
    """Undoes `join_labels`."""
    return [plain or quoted.replace('""', '"') for quoted, plain in _LABEL.findall(written)]


def _quoted(label: str) -> str:
    return '"' + label.replace('"', '""') + '"' if "," in label or '"' in label or label == UNSURE else label
