"""Class names to numbers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from textmill.runtime.codecs.ragged import Ragged

UNSEEN = -1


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

    def saved(self, folder: Path) -> object:
        return self.names
