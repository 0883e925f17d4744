"""An `encoder` model's probabilities with no torch, whatever runs its network."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from safetensors import safe_open

from textmill.runtime.bundle import WEIGHTS
from textmill.runtime.calibration import calibrated
from textmill.runtime.codecs.borrowed import Borrowed
from textmill.runtime.codecs.codec import Codec, LabelCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.partner import open_partner
from textmill.runtime.windows import cut_windows
from textmill.runtime.workers import worker_count

HEAD = "centre", "gain", "head.weight", "head.bias", "partner_weight", "scale", "shift"
"""All that it reads of the model's own weights."""
_BATCH_TOKENS = 256  # Larger batches are no quicker, and their arrays are handed back to the system after each use.


class EncoderEngine(ABC):
    def __init__(self, bundle: Path, codec: Codec) -> None:
        assert isinstance(codec, LabelCodec) and isinstance(codec.columns.vocabulary, Borrowed)
        self._columns, self._loan, self._partner = (
            codec.columns,
            codec.columns.vocabulary.loan,
            open_partner(bundle, codec),
        )
        self._rows = np.array(self._loan.rows)
        with safe_open(bundle / WEIGHTS, "numpy") as weights:
            self._weights = {name: weights.get_tensor(name) for name in set(HEAD).intersection(weights.keys())}
        self._width = len(self._weights["centre"]) // self._columns.texts

    @abstractmethod
    def states(self, ids: np.ndarray) -> np.ndarray:
        """From windows of one length, under the pretrained model's ids, to (windows, length, width)."""

    def probabilities(self, inputs: Ragged) -> np.ndarray:
        weights = self._weights
        vectors = self._vectors(self._columns.texts_of(inputs)).reshape(len(inputs), len(weights["centre"]))
        marks = self._columns.marks(inputs, self._width)
        features = np.hstack([(vectors - weights["centre"]) * weights["gain"], marks])
        # With `@`, a row's rounding would depend on how many rows there are.
        logits = np.einsum("rw,cw->rc", features, weights["head.weight"]) + weights["head.bias"]
        if self._partner:
            logits += weights["partner_weight"] * self._partner.logits(inputs)
        return calibrated(logits, weights)

    def _vectors(self, inputs: Ragged) -> np.ndarray:
        """A batch holds windows of one length, so it has no padding, and a text's answer depends on no other."""
        windows, texts = cut_windows(inputs, self._loan)
        batches = []
        for length in np.unique(windows.lengths)[::-1]:
            same = np.flatnonzero(windows.lengths == length)
            batches += np.array_split(same, min(len(same), 1 + len(same) * length // _BATCH_TOKENS))

        def summed(batch: np.ndarray) -> np.ndarray:
            return self.states(self._rows[windows.take(batch).values].reshape(len(batch), -1)).sum(1)

        sums = np.zeros((len(inputs), self._width), np.float32)
        with ThreadPoolExecutor(worker_count()) as pool:
            for batch, found in zip(batches, (pool.map if len(batches) > 1 else map)(summed, batches), strict=True):
                np.add.at(sums, texts[batch], found)
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
