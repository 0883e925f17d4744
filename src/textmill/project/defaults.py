"""The dataset and run that `textmill add` writes for a source and a kind of model."""

import math
import re
from collections.abc import Callable
from typing import Any

from textmill.config import choose
from textmill.errors import UserError
from textmill.schema import Schema
from textmill.training.kinds import code_path, model_files

_NUMERIC_KINDS = ("perceptron", "mlp", "conv2d")
_TEXT_KINDS = ("ngram", "char-mlp", "textcnn")
_SPACY_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")
_NOT_BY_WORDS = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
"""Thai, Lao, Tibetan, Burmese, Khmer, kana, Han and Hangul, where spaces are absent or mark more than a word."""


def choose_kind(schema: Schema, kind: str | None) -> str:
    """`kind` if it suits the data. A model file that the user has added is taken to suit any data of its task."""
    unsuited = _TEXT_KINDS if schema.numeric else _NUMERIC_KINDS
    kinds = [name for name in model_files(schema.task) if name not in unsuited]
    default = "transformer" if schema.task == "translation" else "mlp" if schema.numeric else "ngram"
    data = "sentence pairs" if schema.task == "translation" else "numbers" if schema.numeric else "labelled text"
    if kind in model_files() and kind not in kinds:
        raise UserError(f"--model: {kind} does not take {data}; choose from {', '.join(kinds)}")
    return choose(kind or default, kinds, "--model")


def dataset_entry(source: str, schema: Schema, kind: str, sample: Callable[[], list[list[str]]]) -> dict[str, Any]:
    """`sample` gives some texts of each text column. It is called only where the script matters."""
    if schema.numeric:
        tokenize = {"kind": "numbers"}
    elif kind in ("gru", "textcnn") and all(map(_has_words, sample())):
        languages = {"language": schema.inputs[0], "target_language": schema.target} if kind == "gru" else {}
        tokenize = {"kind": "words", **{key: code for key, code in languages.items() if code in _SPACY_LANGUAGES}}
    else:
        tokenize = {"kind": "subwords" if schema.task == "translation" else "characters"}
    vocab = {"lowercase": True} if tokenize["kind"] in ("words", "characters") else {}
    return {"source": source, "tokenize": tokenize, "vocab": vocab}


def _has_words(texts: list[str]) -> bool:
    text = "".join(texts)
    return len(_NOT_BY_WORDS.findall(text)) <= 0.2 * len(text)


def run_entry(dataset: str, schema: Schema, kind: str) -> dict[str, Any]:
    model: dict[str, Any] = {"kind": kind}
    if kind == "conv2d":
        count = len(schema.inputs)
        channels = next((n for n in (1, 3) if n * math.isqrt(count // n) ** 2 == count), None)
        if channels is None:
            raise UserError(
                f"--model: {count} features are not a square image. Add an mlp, then set its `code` to "
                f"{code_path(kind)} and its `model` to {{kind: conv2d, shape: [CHANNELS, HEIGHT, WIDTH]}}"
            )
        model["shape"] = [channels, *[math.isqrt(count // channels)] * 2]
    return {
        "dataset": dataset,
        "code": code_path(kind),
        "model": model,
        "train": {"lr": "auto", "epochs": "auto", "seed": 1},  # Spelled out, or `dvc exp run -S` would not find them.
        "evaluate": {"beam_size": 5} if schema.task == "translation" else {},
    }
