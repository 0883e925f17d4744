"""The bags of a row that has several texts, or features beside its text."""

import numpy as np

from textmill.runtime.codecs.columns import Columns
from textmill.runtime.codecs.ragged import Ragged, interleaved
from textmill.runtime.ngram.hashing import Hasher, Hashing, scattered

GAINS = np.array([1.0, 1.4], np.float32)
"""Of a text's word bag and its character bag."""
_FEATURE_GAIN = 1.0


class RowHasher:
    """Each of several texts fills its two bags twice: under slots of its column's own, and under shared ones.

    So a word can mean one thing in a title and another in a body, and what it means in both is learned from both.
    Each feature is one more bag.
    """

    def __init__(self, columns: Columns, config: Hashing) -> None:
        self._columns, self._hasher = columns, Hasher(columns.vocabulary.tokens, config)
        self.bits = self._hasher.bits
        self._salts = scattered(np.arange(columns.texts if columns.texts > 1 else 0) + len(columns), self.bits)
        self._ends = np.cumsum([len(feature) for feature in columns.features])
        copies = 2 * columns.texts if columns.texts > 1 else 1
        features = np.full(len(columns.features), _FEATURE_GAIN / max(len(columns.features), 1) ** 0.25)
        self.gains = np.append(np.tile(GAINS / copies**0.5, copies), features).astype(np.float32)
        """For each bag of a row."""

    def __call__(self, rows: Ragged) -> Ragged:
        """The slots in each bag of each row."""
        columns = self._columns
        slots = self._hasher(columns.texts_of(rows))
        if len(self.gains) == len(GAINS):
            return slots
        width = len(GAINS) * columns.texts
        bags = [slots.take(np.arange(bag, len(slots), width)) for bag in range(width)]
        salts = np.repeat(self._salts, len(GAINS))
        bags += [Ragged(bag.values ^ salt, bag.offsets) for bag, salt in zip(bags, salts, strict=False)]
        tokens = columns.features_of(rows)
        owners = self._ends.searchsorted(tokens.values, side="right")
        tokens = Ragged(scattered(tokens.values, self.bits), tokens.offsets)
        return interleaved(bags + [tokens.where(owners == feature) for feature in range(len(self._ends))])
