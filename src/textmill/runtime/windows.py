"""Cutting texts into the windows that a pretrained encoder reads."""

from typing import NamedTuple

import numpy as np

from textmill.runtime.codecs.borrowed import Loan
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import UNK


class Windows(NamedTuple):
    ids: Ragged
    """Each with the model's own marks before and after it."""
    texts: np.ndarray
    """The row that each came from."""


def cut_windows(inputs: Ragged, loan: Loan) -> Windows:
    """A long text gets as few windows as it can, all of near-equal length. An empty one reads as one unknown token."""
    room, windows, texts = loan.longest - len(loan.before) - len(loan.after), [], []
    for row in range(len(inputs)):
        ids = inputs[row].tolist() or [UNK]
        count = -(-len(ids) // room)
        for part in range(count):
            windows.append([*loan.before, *ids[part * len(ids) // count : (part + 1) * len(ids) // count], *loan.after])
        texts += [row] * count
    return Windows(Ragged.from_lists(windows), np.array(texts, np.int64))
