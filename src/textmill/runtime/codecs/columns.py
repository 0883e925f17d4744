"""Several texts, and the features beside them, as one row of ids.

Each column has a range of ids to itself: a copy of the vocabulary for each text, and then each feature's tokens. So any
model of tokens can tell the columns apart, and one that knows more can take them apart again.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from textmill.runtime.codecs.features import NO_TOKEN, Amount, Category
from textmill.runtime.codecs.ragged import Ragged, interleaved
from textmill.runtime.codecs.vocabulary import SPECIALS, UNK, Vocabulary
from textmill.runtime.records import columns_of
from textmill.runtime.schema import Schema

_MARK_SIZE = 4
"""The squared length of a feature's marks, against that of a text's vector. A longer one is penalized less."""


class Columns:
    def __init__(
        self, schema: Schema, vocabulary: Vocabulary, features: Sequence[Category | Amount] = (), limit: int = 0
    ) -> None:
        """`limit` is the length at which a row will be cut."""
        self.schema, self.vocabulary, self.features, self.limit = schema, vocabulary, list(features), limit
        self.texts = schema.texts
        self.first_feature = self.texts * len(vocabulary)
        """The id of the first token of a feature."""
        self.feature_tokens = sum(map(len, features))

    @staticmethod
    def feature_kinds(schema: Schema) -> list[type[Category] | type[Amount]]:
        return [Category if name in schema.categories else Amount for name in schema.inputs[schema.texts :]]

    def __len__(self) -> int:
        return self.first_feature + self.feature_tokens

    def encode(self, rows: Sequence[str]) -> Ragged:
        columns, parts, start = columns_of(rows, self.schema), [], self.first_feature
        for column, feature in enumerate(self.features, self.texts):  # They come first, so that no cut takes them.
            tokens = feature.tokens(columns[column], column)
            parts.append(Ragged.from_lengths(tokens[tokens != NO_TOKEN] + start, np.sum(tokens != NO_TOKEN, 1)))
            start += len(feature)
        # Likewise each text has its share of the limit, before any has more.
        share = max((self.limit - sum(feature.depth for feature in self.features)) // self.texts, 1)
        texts = [self._shifted(self.vocabulary.encode(columns[column]), column) for column in range(self.texts)]
        parts += [text.trimmed(share) for text in texts] + [text.after(share) for text in texts]
        return interleaved(parts).merged(len(parts))

    def stacked(self, rows: Ragged) -> np.ndarray:
        return self.vocabulary.stacked(rows)

    def saved(self, folder: Path) -> object:
        return {"text": self.vocabulary.saved(folder), "features": [one.model_dump() for one in self.features]}

    @property
    def side(self) -> Columns | Vocabulary:
        """For a codec. One text alone needs only its vocabulary."""
        return self if self.schema.tabbed else self.vocabulary

    def texts_of(self, rows: Ragged) -> Ragged:
        """A row for each text of each row, under the vocabulary's own ids."""
        if not self.schema.tabbed:
            return rows
        columns = rows.values // len(self.vocabulary)
        texts = interleaved([rows.where(columns == column) for column in range(self.texts)])
        ids = texts.values % len(self.vocabulary)
        return Ragged(np.where(ids < len(SPECIALS), UNK, ids), texts.offsets)

    def features_of(self, rows: Ragged) -> Ragged:
        """The tokens of each row's features, counted from 0."""
        found = rows.where(rows.values >= self.first_feature)
        return Ragged(found.values - self.first_feature, found.offsets)

    def with_texts(self, rows: Ragged, texts: Ragged) -> Ragged:
        """`rows` with other texts, which are laid out as `texts_of` gives them."""
        if not self.schema.tabbed:
            return texts
        columns = [self._shifted(texts.take(np.arange(at, len(texts), self.texts)), at) for at in range(self.texts)]
        return interleaved([rows.where(rows.values >= self.first_feature), *columns]).merged(1 + self.texts)

    def marks(self, rows: Ragged, width: int) -> np.ndarray:
        """(rows, `feature_tokens`), zero but at a row's tokens. They suit vectors of text of this `width`."""
        table, found = np.zeros((len(rows), self.feature_tokens), np.float32), self.features_of(rows)
        heights = np.array([(_MARK_SIZE * width / one.depth) ** 0.5 for one in self.features for _ in range(len(one))])
        table[found.owners, found.values] = heights[found.values]
        return table

    def over(self, vocabulary: Vocabulary) -> Columns:
        return Columns(self.schema, vocabulary, self.features, self.limit)

    def spellings(self, tokens: Ragged) -> Ragged:
        """For each id of the same columns under another vocabulary, our ids. `tokens` spells that vocabulary."""
        spelled = tokens
        for column in range(1, self.texts):
            spelled = spelled.joined(self._shifted(tokens, column))
        features = np.arange(self.first_feature, len(self), dtype=np.int32)
        return spelled.joined(Ragged(features, np.arange(len(features) + 1)))

    def _shifted(self, texts: Ragged, column: int) -> Ragged:
        return Ragged(texts.values + column * len(self.vocabulary), texts.offsets)
