"""Class names to numbers."""

from collections.abc import Sequence

import numpy as np

from textmill.text.ragged import Ragged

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
