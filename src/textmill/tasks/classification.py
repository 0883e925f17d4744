"""One label or a set of labels, for each text or for each row of numbers."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from textmill.errors import UserError
from textmill.pretrained.borrowing import borrow_for_labels
from textmill.runtime.codecs.codec import Codec, LabelCodec, Side, VocabConfig, label_max_length
from textmill.runtime.codecs.columns import Columns
from textmill.runtime.codecs.features import Category, Mixed, numbers_and_words
from textmill.runtime.codecs.labels import Labels, LabelSets, split_labels
from textmill.runtime.codecs.numbers import fit_scaler
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.codecs.vocabulary import Vocabulary
from textmill.runtime.label_sets import LabelSetSettings
from textmill.runtime.labelling import LabelSettings
from textmill.runtime.records import columns_of
from textmill.runtime.schema import Schema
from textmill.tasks.settings import ClassifierTraining
from textmill.tasks.task import Task
from textmill.tasks.vocabularies import Column, fit_vocabulary, fit_with_vectors, pinned


class Classification(Task):
    Training = ClassifierTraining

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.Settings = LabelSetSettings if schema.task == "multilabel" else LabelSettings

    def _fit_labels(self, column: Column) -> Labels:
        names = sorted(set(chain.from_iterable(column())))
        if self.schema.task == "multilabel":
            if not any(names):
                raise UserError("no training row has a label")
            return LabelSets(sorted(set(chain.from_iterable(map(split_labels, names)))))
        if len(names) < 2:
            raise UserError(f"a classifier needs two classes or more, but the training rows have only {names}")
        return Labels(names)

    def _cells(self, inputs: Column, column: int) -> Iterator[str]:
        return chain.from_iterable(columns_of(rows, self.schema)[column] for rows in inputs())


class TextClassification(Classification):
    data, usual_kinds = "labelled text", ("ngram", "encoder")
    tokens_with_vectors = ("words",)

    def usual_tokens(self, reads: Sequence[str], by_words: bool) -> dict[str, str]:
        others = [kind for kind in ("characters", "subwords") if kind in reads]
        return {"kind": "words" if by_words else others[0] if reads[0] == "words" else reads[0]}

    def fit_codec(self, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
        def texts() -> Iterator[Sequence[str]]:
            if not self.schema.tabbed:
                return iter(inputs())
            return (cells for rows in inputs() for cells in columns_of(rows, self.schema)[: self.schema.texts])

        tokens: Vocabulary
        vectors = None
        if tokenize.kind == "pretrained":
            model, tokenize = pinned(tokenize)
            tokens = borrow_for_labels(model)
        elif config.vectors is None:
            tokens = fit_vocabulary(texts, tokenize.kind, config)
        else:
            tokens, vectors = fit_with_vectors(texts, config.vectors, config)
        kinds = enumerate(Columns.feature_kinds(self.schema), self.schema.texts)
        features = [kind.fit(self._cells(inputs, column)) for column, kind in kinds]
        columns = Columns(self.schema, tokens, features, label_max_length(tokenize))
        if vectors is not None:
            vectors = np.pad(np.tile(vectors, (columns.texts, 1)), ((0, columns.feature_tokens), (0, 0)))
        return LabelCodec(self.schema, tokenize, config, columns.side, self._fit_labels(targets), vectors=vectors)

    def sizes(self, codec: Codec) -> dict[str, Any]:
        assert isinstance(codec, LabelCodec)
        texts = ", ".join(self.schema.inputs[: self.schema.texts])
        return {"vocabulary": {texts: len(codec.columns.vocabulary)}, "classes": len(codec.targets)}


class NumberClassification(Classification):
    data, usual_kinds = "numbers", ("mlp",)
    tokens = ("numbers",)

    def usual_tokens(self, reads: Sequence[str], by_words: bool) -> dict[str, str]:
        return {"kind": "numbers"}

    def fit_codec(self, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
        schema = self.schema
        side: Side
        if schema.categories:
            width = len(schema.inputs) - len(schema.categories)
            numbers = (numbers_and_words(rows, schema)[0] for rows in inputs())
            columns = (at for at, name in enumerate(schema.inputs) if name in schema.categories)
            categories = [Category.fit(self._cells(inputs, column)) for column in columns]
            side = Mixed(schema, fit_scaler(numbers, width, config.scaling) if width else None, categories)
        else:
            side = fit_scaler(inputs(), len(schema.inputs), config.scaling)
        return LabelCodec(schema, tokenize, config, side, self._fit_labels(targets))

    def sizes(self, codec: Codec) -> dict[str, Any]:
        return {"features": len(codec.inputs), "classes": len(codec.targets)}
