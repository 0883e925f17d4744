"""The one mapping between raw text and ids, shared by training, evaluation and serving."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from textmill.config import Config
from textmill.files import read_json, write_json
from textmill.normalize import normalize
from textmill.schema import Schema
from textmill.text.casing import Casing
from textmill.text.labels import Labels
from textmill.text.numbers import Scaler
from textmill.text.plain import normalize_all
from textmill.text.ragged import Examples, Ragged
from textmill.text.subwords import Subwords
from textmill.text.tokenizer import TokenizeConfig, detokenize, make_tokenizer
from textmill.text.vocabulary import Characters, Vocabulary, Words

Side = Vocabulary | Labels | Scaler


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
    inputs: Any
    """A `Vocabulary`, or a `Scaler` for numbers."""
    targets: Any
    """`Labels`, or a `Vocabulary` for pairs. Subwords are joint: the very object that `inputs` is."""
    casing: Casing | None = None
    vectors: np.ndarray | None = None
    """(input tokens, width), zero where a token has no pretrained vector. Not kept with a trained model."""

    @property
    def max_length(self) -> int:
        if self.schema.numeric:
            return len(self.inputs)
        return self.tokenize.max_length or (200 if self.schema.task == "translation" else 20_000)

    def tokenize_inputs(self, texts: Sequence[str]) -> list[str]:
        return make_tokenizer(self.tokenize.kind, self.tokenize.language)(normalize_all(texts))

    def encode(self, texts: Sequence[str]) -> Ragged:
        """Raw inputs to ids, not yet trimmed to `max_length`."""
        ids: Ragged = self.inputs.encode(self.tokenize_inputs(texts))
        return ids

    def trim(self, examples: Examples) -> Examples:
        return Examples(examples.inputs.trimmed(self.max_length), examples.targets.trimmed(self.max_length))

    def decode(self, ids: Sequence[int], copies: dict[int, str] | None = None) -> str:
        """A translator's output as readable text. `copies` gives the token to write at a position instead."""
        if isinstance(self.targets, Subwords):
            return self.targets.decode(ids)
        tokens = [(copies or {}).get(position, self.targets.tokens[index]) for position, index in enumerate(ids)]
        if isinstance(self.targets, Characters):
            return normalize("".join(tokens))
        return detokenize(self.casing.restore(tokens) if self.casing else tokens, self.tokenize.target_language)

    def save(self, folder: Path, with_vectors: bool = True) -> None:
        parts = {"schema": self.schema, "tokenize": self.tokenize, "vocab": self.vocab, "casing": self.casing}
        content: dict[str, Any] = {name: part.model_dump() for name, part in parts.items() if part is not None}
        write_json(folder / "codec.json", content | {"inputs": _dump(self.inputs), "targets": _dump(self.targets)})
        if isinstance(self.inputs, Subwords):
            (folder / "subwords.model").write_bytes(self.inputs.proto)
        if with_vectors and self.vectors is not None:
            np.save(folder / "vectors.npy", self.vectors)

    @classmethod
    def load(cls, folder: Path) -> "Codec":
        saved = read_json(folder / "codec.json")
        schema, tokenize = Schema(**saved["schema"]), TokenizeConfig(**saved["tokenize"])
        vocab = VocabConfig(**saved["vocab"])
        table = Words if tokenize.kind == "words" else Characters
        inputs: Side
        targets: Side
        if tokenize.kind == "numbers":
            inputs = Scaler(**saved["inputs"])
        elif tokenize.kind == "subwords":
            inputs = Subwords((folder / "subwords.model").read_bytes(), vocab.lowercase)
        else:
            inputs = table(saved["inputs"], vocab.lowercase)
        if schema.task == "classification":
            targets = Labels(saved["targets"])
        else:
            targets = inputs if tokenize.kind == "subwords" else table(saved["targets"], vocab.lowercase)
        casing = Casing(**saved["casing"]) if "casing" in saved else None
        vectors = np.load(folder / "vectors.npy") if (folder / "vectors.npy").exists() else None
        return cls(schema, tokenize, vocab, inputs, targets, casing, vectors)


def _dump(side: Side) -> Any:
    if isinstance(side, Scaler):
        return side.model_dump()
    if isinstance(side, Labels):
        return side.names
    return None if isinstance(side, Subwords) else side.tokens
