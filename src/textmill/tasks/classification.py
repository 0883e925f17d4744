"""One label for each text, or for each row of numbers."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from textmill.errors import UserError
from textmill.pretrained.borrowing import borrow_for_labels
from textmill.runtime.codecs.codec import Codec, LabelCodec, VocabConfig
from textmill.runtime.codecs.labels import Labels
from textmill.runtime.codecs.numbers import fit_scaler
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.labelling import LabelSettings
from textmill.tasks.settings import ClassifierTraining
from textmill.tasks.task import Task
from textmill.tasks.vocabularies import Column, fit_vocabulary, fit_with_vectors, pinned


class TextClassification(Task):
    Training, Settings = ClassifierTraining, LabelSettings
    data, usual_kinds = "labelled text", ("ngram", "encoder")
    tokens_with_vectors = ("words",)

    def usual_tokens(self, reads: Sequence[str], by_words: bool) -> dict[str, str]:
        others = [kind for kind in ("characters", "subwords") if kind in reads]
        return {"kind": "words" if by_words else others[0] if reads[0] == "words" else reads[0]}

    def fit_codec(self, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
        if tokenize.kind == "pretrained":
            model, tokenize = pinned(tokenize)
            return LabelCodec(self.schema, tokenize, config, borrow_for_labels(model), _fit_labels(targets))
        if config.vectors is None:
            tokens, vectors = fit_vocabulary(inputs, tokenize.kind, config), None
        else:
            tokens, vectors = fit_with_vectors(inputs, config.vectors, config)
        return LabelCodec(self.schema, tokenize, config, tokens, _fit_labels(targets), vectors=vectors)

    def sizes(self, codec: Codec) -> dict[str, Any]:
        return {"vocabulary": {self.schema.inputs[0]: len(codec.inputs)}, "classes": len(codec.targets)}


class NumberClassification(Task):
    Training, Settings = ClassifierTraining, LabelSettings
    data, usual_kinds = "numbers", ("mlp",)
    tokens = ("numbers",)

    def usual_tokens(self, reads: Sequence[str], by_words: bool) -> dict[str, str]:
        return {"kind": "numbers"}

    def fit_codec(self, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
        scaler = fit_scaler(inputs(), len(self.schema.inputs), config.scaling)
        return LabelCodec(self.schema, tokenize, config, scaler, _fit_labels(targets))

    def sizes(self, codec: Codec) -> dict[str, Any]:
        return {"features": len(codec.inputs), "classes": len(codec.targets)}


def _fit_labels(column: Column) -> Labels:
    names = sorted(set(chain.from_iterable(column())))
    if len(names) < 2:
        raise UserError(f"a classifier needs two classes or more, but the training rows have only {names}")
    return Labels(names)
