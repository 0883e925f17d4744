"""The dataset and run that `textmill add` writes for a source and a kind of model."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from textmill.config import choose
from textmill.errors import UserError
from textmill.pipeline.check import takes
from textmill.runtime.kinds import BUILT_IN, Takes, own_kinds
from textmill.tasks.task import Task

_NOT_BY_WORDS = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
"""Thai, Lao, Tibetan, Burmese, Khmer, kana, Han and Hangul, where spaces are absent or mark more than a word."""


def choose_kinds(task: Task, asked: Sequence[str], pretrained: str | None, code: Path) -> list[str]:
    """With any that takes a pretrained model last. `code` is the folder of the user's own kinds."""
    kinds = dict.fromkeys(_suited(task, kind, code) for kind in asked or task.usual_kinds)
    ordered = sorted(kinds, key=lambda kind: takes(kind, code).reads[0] == "pretrained")
    if pretrained and takes(ordered[-1], code).reads[0] != "pretrained":
        raise UserError(f"--pretrained: {ordered[-1]} starts from no pretrained model; only encoder and seq2seq do")
    return ordered


def _suited(task: Task, kind: str, code: Path) -> str:
    suited = [name for name in BUILT_IN if task.takes(BUILT_IN[name])]
    kind = kind.replace("_", "-")
    if kind not in BUILT_IN:
        choose(kind, [*suited, *own_kinds(code)], "--model")
    if not task.takes(takes(kind, code)):
        raise UserError(f"--model: {kind} does not take {task.data}; choose from {', '.join(suited)}")
    return kind


def dataset_entry(source: str, task: Task, needs: Takes, sample: Callable[[], list[str]]) -> dict[str, Any]:
    """A kind gets the first tokens that it `reads`. `sample` gives some texts, and is called only for words."""
    reads = needs.reads
    by_words = reads[0] == "words" and (len(reads) == 1 or all(map(_has_words, sample())))
    tokenize = task.usual_tokens(reads, by_words)
    vocab: dict[str, Any] = {"lowercase": True} if tokenize["kind"] in ("words", "characters") else {}
    if needs.images:  # One filter slides over all the pixels, so they must keep one scale.
        vocab["scaling"] = "shared"
    return {"source": source, "tokenize": tokenize, "vocab": vocab}


def _has_words(text: str) -> bool:
    return len(_NOT_BY_WORDS.findall(text)) <= 0.2 * len(text)


def run_entry(dataset: str, task: Task, kind: str, needs: Takes) -> dict[str, Any]:
    model: dict[str, Any] = {"kind": kind}
    if needs.images:
        count = len(task.schema.inputs)
        channels = next((n for n in (1, 3) if n * math.isqrt(count // n) ** 2 == count), None)
        if channels is None or task.schema.categories:
            raise UserError(
                f"--model: {count} features are not a square image. Add an mlp, then set its `model` to "
                f"{{kind: {kind}, shape: [CHANNELS, HEIGHT, WIDTH]}}"
            )
        model["shape"] = [channels, *[math.isqrt(count // channels)] * 2]
    train = {"lr": "auto", "epochs": "auto", "seed": 1}  # Spelled out, or `dvc exp run -S` would not find them.
    return {"dataset": dataset, "model": model, "train": train, "evaluate": dict(task.usual_settings)}
