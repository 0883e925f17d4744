"""An `ngram` model's logits from its table, with no need of torch."""

import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from safetensors.numpy import load_file

from textmill.runtime.bundle import WEIGHTS
from textmill.runtime.calibration import calibrated
from textmill.runtime.codecs.codec import Codec, LabelCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.ngram.hashing import Hashing, chunks
from textmill.runtime.ngram.rows import GAINS, RowHasher

_FEW_BAGS = 16


def sum_bags(table: np.ndarray, bags: Ragged) -> np.ndarray:
    """For each bag, the sum of the rows of `table` that it names. All three ways add in the same order."""
    offsets = bags.offsets.astype(np.int32, copy=False)
    if torch := sys.modules.get("torch"):  # Up to six times as fast as SciPy's, but not worth a second of importing.
        return torch.embedding_bag(*map(torch.from_numpy, (table, bags.values, offsets[:-1])))[0].numpy()
    if len(bags) <= _FEW_BAGS:
        return np.array([table.take(bags[bag], 0).sum(0) for bag in range(len(bags))])
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(bags.values), table.dtype), bags.values, offsets), (len(bags), len(table))) @ table


def score_bags(sums: np.ndarray, bias: np.ndarray, gains: np.ndarray = GAINS) -> tuple[np.ndarray, np.ndarray]:
    """From `sum_bags` of each row's bags, which have these `gains`: the logits, and each bag's factor in them."""
    bags = sums.reshape(-1, len(gains), len(bias) + 1)
    scales = gains / np.sqrt(bags[:, :, -1] + 1)  # The 1 keeps a bag of nothing much from counting in full.
    return np.einsum("tbc,tb->tc", bags[:, :, :-1], scales) + bias, scales


class Features:
    """Numbers the `slots` from 1. Feature 0 stands for every other slot."""

    def __init__(self, codec: Codec, config: Hashing, slots: np.ndarray) -> None:
        self.hasher = RowHasher(cast(LabelCodec, codec).columns, config)
        self.gains = self.hasher.gains
        self._numbers = np.zeros(1 << self.hasher.bits, np.int32)
        self._numbers[slots] = np.arange(1, len(slots) + 1)

    def of(self, slots: Ragged) -> Ragged:
        return Ragged(self._numbers.take(slots.values), slots.offsets)

    def sums(self, table: np.ndarray, texts: Ragged) -> np.ndarray:
        return np.concatenate([table[:0], *(sum_bags(table, self.of(self.hasher(part))) for part in chunks(texts))])


class NgramEngine:
    def __init__(self, bundle: Path, codec: Codec, settings: dict[str, Any]) -> None:
        self._weights = load_file(bundle / WEIGHTS)
        self.features = Features(codec, SimpleNamespace(**settings), self._weights["slots"])

    def probabilities(self, inputs: Ragged) -> np.ndarray:
        sums = self.features.sums(self._weights["table"], inputs)
        logits, _ = score_bags(sums, self._weights["bias"], self.features.gains)
        return calibrated(logits, self._weights)
