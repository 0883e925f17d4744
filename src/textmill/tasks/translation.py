"""From a text to its translation."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, ClassVar

from textmill.errors import UserError
from textmill.languages import language_of
from textmill.pretrained.borrowing import borrow_for_pairs
from textmill.pretrained.families import instruction
from textmill.runtime.codecs.casing import learn_casing
from textmill.runtime.codecs.codec import Codec, PairCodec, VocabConfig
from textmill.runtime.codecs.spacing import Spacing, learn_spacing
from textmill.runtime.codecs.tokenizer import JOINT, TokenizeConfig, make_tokenizer, spacy_rules
from textmill.runtime.codecs.vocabulary import count_tokens
from textmill.runtime.habits import Habits
from textmill.runtime.searching import TranslationSettings
from textmill.tasks.habits import learn_habits
from textmill.tasks.settings import TranslatorTraining
from textmill.tasks.task import Task
from textmill.tasks.vocabularies import Column, fit_vocabulary, pinned

_PUNCTUATION = frozenset(".,:;!?¿¡'\"()-–—’“”„«»")
_SAMPLE_CHARACTERS = 4_000_000  # Of the sources, to learn habits and spacing from.


def _has_rules(language: str) -> bool:
    """spaCy knows fewer languages than we do, and needs another package for some."""
    try:
        spacy_rules(language)
    except UserError:
        return False
    return True


class Translation(Task):
    Training, Settings = TranslatorTraining, TranslationSettings
    usual_settings: ClassVar[dict[str, Any]] = {"beam_size": 5}
    data, usual_kinds = "sentence pairs", ("transformer", "seq2seq")

    def usual_tokens(self, reads: Sequence[str], by_words: bool) -> dict[str, str]:
        if not by_words:
            return {"kind": next(kind for kind in reads if kind != "words")}
        languages = {"language": language_of(self.schema.inputs[0]), "target_language": language_of(self.schema.target)}
        return {"kind": "words", **{key: code for key, code in languages.items() if code and _has_rules(code)}}

    def texts(self, rows: list[tuple[str, str]]) -> list[str]:
        return list(map("".join, zip(*rows, strict=True)))

    def tokenize_inputs(self, inputs: list[str], config: TokenizeConfig) -> list[str]:
        return make_tokenizer(config.kind, config.language, JOINT)(inputs)

    def tokenize_targets(self, targets: list[str], config: TokenizeConfig) -> list[str]:
        return make_tokenizer(config.kind, config.target_language, JOINT)(targets)

    def fit_codec(self, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
        characters = count_tokens(inputs(), "characters", lowercase=False)
        pairs = zip(chain.from_iterable(inputs()), chain.from_iterable(targets()), strict=True)
        sample = list(islice(pairs, 0, None, 1 + characters.total() // _SAMPLE_CHARACTERS))
        del characters[JOINT]
        habits = learn_habits([(one.replace(JOINT, ""), other.replace(JOINT, "")) for one, other in sample], characters)
        if tokenize.kind == "pretrained":
            written = count_tokens(targets(), "characters", lowercase=False)
            return self._borrow_codec(tokenize, habits, set(characters), set(written))
        if tokenize.kind == "subwords":
            joint = fit_vocabulary(lambda: chain(inputs(), targets()), "subwords", config)
            return PairCodec(self.schema, tokenize, config, joint, joint, habits=habits)
        source, target = (fit_vocabulary(column, tokenize.kind, config) for column in (inputs, targets))
        casing = learn_casing(targets(), target.ids) if tokenize.kind == "words" and config.lowercase else None
        spacing = learn_spacing(text for _, text in sample) if tokenize.kind == "words" else Spacing()
        return PairCodec(self.schema, tokenize, config, source, target, casing, habits=habits, spacing=spacing)

    def _borrow_codec(self, tokenize: TokenizeConfig, habits: Habits, read: set[str], written: set[str]) -> Codec:
        """The model can read the letters and punctuation of its own training too."""
        model, tokenize = pinned(tokenize)
        if tokenize.prefix is None:
            prefix = instruction(model, tokenize.language, tokenize.target_language)
            tokenize = tokenize.model_copy(update={"prefix": prefix})
        source, target = borrow_for_pairs(model, str(tokenize.prefix), read, written)
        known = {token for token in source.ids if len(token) == 1 and (token.isalnum() or token in _PUNCTUATION)}
        habits = habits.model_copy(update={"alphabet": "".join(sorted(known.union(habits.alphabet or "")))})
        return PairCodec(self.schema, tokenize, VocabConfig(), source, target, habits=habits)

    def sizes(self, codec: Codec) -> dict[str, Any]:
        if codec.tokenize.kind == "pretrained":
            return {"vocabulary": {"joint": len(codec.inputs)}, "pretrained": codec.tokenize.pretrained}
        if codec.inputs is codec.targets:
            return {"vocabulary": {"joint": len(codec.inputs)}}
        return {"vocabulary": {self.schema.inputs[0]: len(codec.inputs), self.schema.target: len(codec.targets)}}
