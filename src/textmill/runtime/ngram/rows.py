"""The bags of a row that has several texts, or features beside its text."""

import numpy as np

from textmill.runtime.codecs.columns import Columns
from textmill.runtime.codecs.ragged import Ragged, interleaved
from textmill.runtime.ngram.hashing import Hasher, Hashing, scattered

GAINS = np.array([1.0, 1.4], np.float32)
"""Of a text's word bag and its character bag."""
_OWN_GAIN = 1.4
"""Of the texts' own bags together. Less suits columns that are alike, and more suits one that says nothing."""
_FEATURE_GAIN = 0.6
"""With more, a small set learns its rows by heart from features that say nothing."""


class RowHasher:
    """Several texts fill the usual two bags together, and each fills two more, under slots of its column's own.

    So a word can mean one thing in a title and another in a body, and what it means in both is learned from both.
    Each feature is one more bag.
    """

    def __init__(self, columns: Columns, config: Hashing) -> None:
        self._columns, self._hasher = columns, Hasher(columns.vocabulary.tokens, config)
        self.bits = self._hasher.bits
        self._salts = scattered(np.arange(columns.texts if columns.texts > 1 else 0) + len(columns), self.bits)
        self._ends = np.cumsum([len(feature) for feature in columns.features])
        own = np.tile(GAINS * _OWN_GAIN / columns.texts**0.5, len(self._salts))
        features = np.full(len(self._ends), _FEATURE_GAIN / max(len(self._ends), 1) ** 0.25)
        self.gains = np.concatenate([GAINS, own, features], dtype=np.float32)
        """For each bag of a row."""

    def __call__(self, rows: Ragged) -> Ragged:
        """The slots in each bag of each row."""
        columns = self._columns
        slots = self._hasher(columns.texts_of(rows))
        if len(self.gains) == len(GAINS):
            return slots
        kinds = [slots.take(np.arange(kind, len(slots), len(GAINS))) for kind in range(len(GAINS))]
        bags = [kind.merged(columns.texts) for kind in kinds]
        for column, salt in enumerate(self._salts):
            own = (kind.take(np.arange(column, len(kind), columns.texts)) for kind in kinds)
            bags += [Ragged(bag.values ^ salt, bag.offsets) for bag in own]
        tokens = columns.features_of(rows)
        owners = self._ends.searchsorted(tokens.values, side="right")
        tokens = Ragged(scattered(tokens.values, self.bits), tokens.offsets)
        return interleaved(bags + [tokens.where(owners == feature) for feature in range(len(self._ends))])
