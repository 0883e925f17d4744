"""The one mapping between raw text and ids, shared by training, evaluation and serving."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import Field

from textmill.config import Config
from textmill.files import read_json, write_json
from textmill.runtime.codecs.borrowed import Borrowed, load_borrowed
from textmill.runtime.codecs.casing import Casing
from textmill.runtime.codecs.columns import Columns
from textmill.runtime.codecs.features import Category, Mixed
from textmill.runtime.codecs.labels import Labels, LabelSets
from textmill.runtime.codecs.numbers import Scaler
from textmill.runtime.codecs.plain import normalize_all
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.spacing import Spacing
from textmill.runtime.codecs.subwords import MODEL_FILE, Subwords
from textmill.runtime.codecs.tokenizer import TokenizeConfig, make_tokenizer
from textmill.runtime.codecs.vocabulary import Characters, Vocabulary, Words
from textmill.runtime.habits import Habits
from textmill.runtime.normalize import MOST_CHARACTERS, normalize
from textmill.runtime.recasing import recase, unaccented
from textmill.runtime.records import with_texts
from textmill.runtime.schema import Schema
from textmill.runtime.spans import Span, find_spans
from textmill.runtime.splitting import split_sentences


class Side(Protocol):
    """One side of a codec: tokens, numbers or labels."""

    def __len__(self) -> int:
        """How many different tokens, features or classes there are."""

    def encode(self, rows: Sequence[str], /) -> Ragged:
        """Tokenized texts to ids, or to scaled numbers."""

    def stacked(self, rows: Ragged) -> np.ndarray:
        """Encoded rows as the one array that a model takes."""

    def saved(self, folder: Path) -> object:
        """Its entry in `codec.json`, after writing any files of its own."""


class VocabConfig(Config):
    lowercase: bool = False
    min_freq: int | None = Field(None, ge=1)
    """By default 2 for words, so that training sees `<unk>`, and 1 for characters."""
    size: int | None = Field(None, ge=8, le=2_000_000)
    scaling: Literal["columns", "shared", "none"] = "columns"
    vectors: str | None = None
    """Pretrained word vectors for the input."""


@dataclass(frozen=True)
class Codec:
    schema: Schema
    tokenize: TokenizeConfig
    vocab: VocabConfig
    inputs: Side
    targets: Side
    casing: Casing | None = None
    vectors: np.ndarray | None = None
    """(input tokens, width), zero where a token has no pretrained vector. Not kept with a trained model."""

    @property
    def usual_max_length(self) -> int:
        return 200

    @property
    def max_length(self) -> int:
        return len(self.inputs) if self.schema.numeric else self.tokenize.max_length or self.usual_max_length

    @property
    def longest_target(self) -> int:
        return self.max_length

    def tokenize_inputs(self, texts: Sequence[str]) -> list[str]:
        return make_tokenizer(self.tokenize.kind, self.tokenize.language)(normalize_all(texts))

    def encode(self, texts: Sequence[str]) -> Ragged:
        """Raw inputs to ids, not yet trimmed to `max_length`."""
        return self.inputs.encode(self.tokenize_inputs(texts))

    def trim(self, examples: Examples) -> Examples:
        return Examples(examples.inputs.trimmed(self.max_length), examples.targets.trimmed(self.longest_target))

    def save(self, folder: Path, with_vectors: bool = True) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        parts = self._parts()
        content: dict[str, object] = {name: part.model_dump() for name, part in parts.items() if part is not None}
        sides = {"inputs": self.inputs.saved(folder), "targets": self.targets.saved(folder)}
        write_json(folder / "codec.json", content | sides)
        if with_vectors and self.vectors is not None:
            np.save(folder / "vectors.npy", self.vectors)

    def _parts(self) -> dict[str, Config | None]:
        return {"schema": self.schema, "tokenize": self.tokenize, "vocab": self.vocab, "casing": self.casing}


@dataclass(frozen=True)
class LabelCodec(Codec):
    targets: Labels

    @property
    def longest_target(self) -> int:
        return len(self.targets)

    @property
    def usual_max_length(self) -> int:
        return label_max_length(self.tokenize)

    @cached_property
    def columns(self) -> Columns:
        """Of a classifier of text, even if it has only one."""
        if isinstance(self.inputs, Vocabulary):
            return Columns(self.schema, self.inputs)
        assert isinstance(self.inputs, Columns)
        return self.inputs

    def tokenize_inputs(self, texts: Sequence[str]) -> list[str]:
        return with_texts(texts, self.schema, super().tokenize_inputs)


def label_max_length(tokenize: TokenizeConfig) -> int:
    """An encoder reads a text in windows, so it takes the longest that is allowed at all."""
    return tokenize.max_length or (4 * MOST_CHARACTERS if tokenize.kind == "pretrained" else 20_000)


@dataclass(frozen=True)
class PairCodec(Codec):
    inputs: Vocabulary
    targets: Vocabulary
    """Subwords are joint, so then this is the very object that `inputs` is."""
    habits: Habits = field(default_factory=Habits)
    spacing: Spacing = field(default_factory=Spacing)

    @cached_property
    def alphabet(self) -> frozenset[str]:
        """The characters that the model can read."""
        known = self.habits.alphabet or "".join(self.inputs.ids)
        return frozenset(known + known.lower() + known.upper() if self.vocab.lowercase else known)

    def tidied(self, text: str) -> str:
        """A normalized text with the case, the accents and the apostrophes that training showed."""
        if "’" in text and "’" not in self.alphabet and "'" in self.alphabet:
            text = re.sub(r"(?<=\w)’", "'", text)
        text = unaccented(text, self.habits, self.alphabet)
        return "".join([recase(one, self.habits, self.alphabet) for one in split_sentences(text, self.habits)])

    def spans(self, text: str) -> list[Span]:
        """What a translation of this tidied text must hold unchanged."""
        found = find_spans(text, self.alphabet, self.habits.usual)
        return [span for span in found if span.kind not in self.habits.rewritten]

    def decode(self, ids: Sequence[int], copies: dict[int, str] | None = None) -> str:
        """A translator's output as readable text. `copies` gives the token to write at a position instead."""
        if isinstance(self.targets, Subwords | Borrowed):
            return self.targets.decode(ids)
        tokens = [(copies or {}).get(position, self.targets.tokens[index]) for position, index in enumerate(ids)]
        if isinstance(self.targets, Characters):
            return normalize("".join(tokens))
        return self.spacing.join(self.casing.restore(tokens) if self.casing else tokens)

    def _parts(self) -> dict[str, Config | None]:
        return super()._parts() | {"habits": self.habits, "spacing": self.spacing}


def load_codec(folder: Path) -> Codec:
    saved = read_json(folder / "codec.json")
    schema, tokenize = Schema(**saved["schema"]), TokenizeConfig(**saved["tokenize"])
    vocab = VocabConfig(**saved["vocab"])

    def vocabulary(entry: Any) -> Vocabulary:
        if tokenize.kind == "pretrained":
            return load_borrowed(folder, entry)
        if tokenize.kind == "subwords":
            return Subwords((folder / MODEL_FILE).read_bytes(), vocab.lowercase)
        return (Words if tokenize.kind == "words" else Characters)(entry, vocab.lowercase)

    if schema.task == "translation":
        source, casing = vocabulary(saved["inputs"]), Casing(**saved["casing"]) if "casing" in saved else None
        target = source if tokenize.kind == "subwords" else vocabulary(saved["targets"])
        habits, spacing = Habits(**saved.get("habits", {})), Spacing(**saved.get("spacing", {}))
        return PairCodec(schema, tokenize, vocab, source, target, casing, habits=habits, spacing=spacing)
    inputs: Side
    entry = saved["inputs"]
    if not schema.tabbed:
        inputs = Scaler(**entry) if schema.numeric else vocabulary(entry)
    elif schema.numeric:
        categories = [Category(**category) for category in entry["categories"]]
        inputs = Mixed(schema, entry["scaler"] and Scaler(**entry["scaler"]), categories)
    else:
        features = [kind(**one) for kind, one in zip(Columns.feature_kinds(schema), entry["features"], strict=True)]
        inputs = Columns(schema, vocabulary(entry["text"]), features, label_max_length(tokenize))
    vectors = np.load(folder / "vectors.npy") if (folder / "vectors.npy").exists() else None
    labels = (LabelSets if schema.task == "multilabel" else Labels)(saved["targets"])
    return LabelCodec(schema, tokenize, vocab, inputs, labels, vectors=vectors)
