"""What differs between labelling and translating, before any model is involved."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from textmill.config import Config
from textmill.errors import UserError
from textmill.pretrained.finding import FOLDERS, is_folder
from textmill.runtime.codecs.codec import Codec, VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig, make_tokenizer
from textmill.runtime.kinds import Takes
from textmill.runtime.records import with_texts
from textmill.runtime.schema import Schema
from textmill.tasks.settings import TrainConfig
from textmill.tasks.vocabularies import Column


class Task(ABC):
    """A task on one source's columns."""

    Training: ClassVar[type[TrainConfig]]
    """The keys of a run's `train`."""
    Settings: type[Config]
    """The keys of a run's `evaluate`."""
    usual_settings: ClassVar[dict[str, Any]] = {}
    """Those that `textmill add` spells out."""
    tokens: ClassVar[tuple[str, ...]] = ("words", "characters", "subwords", "pretrained")
    """The values that `tokenize.kind` may have."""
    tokens_with_vectors: ClassVar[tuple[str, ...]] = ()

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    @property
    @abstractmethod
    def data(self) -> str:
        """What the rows are, in a message."""

    @property
    @abstractmethod
    def usual_kinds(self) -> tuple[str, ...]:
        """Those that `textmill add` gives a source."""

    @abstractmethod
    def usual_tokens(self, reads: Sequence[str], by_words: bool) -> dict[str, str]:
        """A dataset's `tokenize` map for a kind that `reads` those. `by_words` if words suit it and the script."""

    def check_dataset(self, tokenize: TokenizeConfig, vocab: VocabConfig, key: str) -> None:
        if tokenize.kind not in self.tokens:
            raise UserError(f"{key}.tokenize.kind: the source holds {self.data}; choose from {', '.join(self.tokens)}")
        if vocab.vectors is not None and tokenize.kind not in self.tokens_with_vectors:
            raise UserError(f"{key}.vocab.vectors: only a classifier's words can have pretrained vectors; remove it")
        if tokenize.kind == "pretrained":
            _check_pretrained(tokenize, vocab, key)
        elif given := [name for name in ("pretrained", "revision", "prefix") if getattr(tokenize, name) is not None]:
            raise UserError(f"{key}.tokenize.{given[0]}: only the kind pretrained takes this; remove it")

    def takes(self, kind: Takes) -> bool:
        labels = self.schema.task != "translation"  # Every classifier learns sets of labels too.
        return (kind.task != "translation") == labels and bool(set(kind.reads) & set(self.tokens))

    def texts(self, rows: list[tuple[str, str]]) -> list[str]:
        """Each column of these rows that holds text, joined up."""
        return ["".join(text for text, _ in rows)]

    def tokenize_inputs(self, inputs: list[str], config: TokenizeConfig) -> list[str]:
        return with_texts(inputs, self.schema, make_tokenizer(config.kind, config.language))

    def tokenize_targets(self, targets: list[str], config: TokenizeConfig) -> list[str]:
        return targets

    @abstractmethod
    def fit_codec(self, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
        """Everything that is learned from the text. The columns are only ever the training split's."""

    @abstractmethod
    def sizes(self, codec: Codec) -> dict[str, Any]:
        """Of the vocabularies, features and classes, for `dataset.json`."""


def _check_pretrained(tokenize: TokenizeConfig, vocab: VocabConfig, key: str) -> None:
    if (name := tokenize.pretrained) is None:
        raise UserError(f"{key}.tokenize.pretrained: is required; give a name on the hub, or a folder in {FOLDERS}")
    if vocab != VocabConfig():
        raise UserError(f"{key}.vocab: a pretrained model brings its own vocabulary; write {{}} here")
    if is_folder(name):
        if ".." in Path(name).parts or not Path(name).is_relative_to(FOLDERS):
            raise UserError(f"{key}.tokenize.pretrained: move {name} into {FOLDERS}, where DVC sees it change")
        if not Path(name).is_dir():
            raise UserError(f"{key}.tokenize.pretrained: there is no {name}; correct it, or run `dvc pull`")
        if tokenize.revision is not None:
            raise UserError(f"{key}.tokenize.revision: a folder has no revisions; remove it")
