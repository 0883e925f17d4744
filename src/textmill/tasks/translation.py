"""From a text to its translation."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, ClassVar

from textmill.runtime.codecs.casing import learn_casing
from textmill.runtime.codecs.codec import Codec, PairCodec, VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig, make_tokenizer
from textmill.runtime.searching import TranslationSettings
from textmill.tasks.settings import TranslatorTraining
from textmill.tasks.task import Task
from textmill.tasks.vocabularies import Column, fit_vocabulary

_SPACY_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")


class Translation(Task):
    Training, Settings = TranslatorTraining, TranslationSettings
    usual_settings: ClassVar[dict[str, Any]] = {"beam_size": 5}
    data, usual_kind = "sentence pairs", "transformer"

    def usual_tokens(self, reads: Sequence[str], by_words: bool) -> dict[str, str]:
        if not by_words:
            return {"kind": next(kind for kind in reads if kind != "words")}
        languages = {"language": self.schema.inputs[0], "target_language": self.schema.target}
        return {"kind": "words", **{key: code for key, code in languages.items() if code in _SPACY_LANGUAGES}}

    def texts(self, rows: list[tuple[str, str]]) -> list[str]:
        return list(map("".join, zip(*rows, strict=True)))

    def tokenize_targets(self, targets: list[str], config: TokenizeConfig) -> list[str]:
        return make_tokenizer(config.kind, config.target_language)(targets)

    def fit_codec(self, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
        if tokenize.kind == "subwords":
            joint = fit_vocabulary(lambda: chain(inputs(), targets()), "subwords", config)
            return PairCodec(self.schema, tokenize, config, joint, joint)
        source, target = (fit_vocabulary(column, tokenize.kind, config) for column in (inputs, targets))
        casing = learn_casing(targets(), target.ids) if tokenize.kind == "words" and config.lowercase else None
        return PairCodec(self.schema, tokenize, config, source, target, casing)

    def sizes(self, codec: Codec) -> dict[str, Any]:
        if codec.inputs is codec.targets:
            return {"vocabulary": {"joint": len(codec.inputs)}}
        return {"vocabulary": {self.schema.inputs[0]: len(codec.inputs), self.schema.target: len(codec.targets)}}
