"""The large Multi30k recipe: its BLEU as papers give it, and the seconds of its steps."""

import time
from collections.abc import Mapping
from statistics import mean
from typing import Any, cast

from benchmarks.gpu_data import Rows
from textmill.evaluation.bleu import MosesBleu
from textmill.models.base.translator import Translator
from textmill.runtime.searching import TranslationSettings
from textmill.runtime.translating import TranslationPredictor
from textmill.serving.modules import model_class
from textmill.serving.with_torch import TorchSearcher
from textmill.training.fit import Data, Supervision, fit

LARGE: dict[str, dict[str, Any]] = {
    "vocab": {"size": 8000},
    "model": {"kind": "transformer", "width": 256, "feed_forward": 1024, "dropout": 0.3},
    "train": {"lr": 0.008, "epochs": 25, "batch_tokens": 4096, "weight_decay": 0.1, "rdrop": 0.75},
    "evaluate": {"beam_size": 5, "length_penalty": 1.3},
}
_SEEDS = 1, 2, 3


def large_recipe(rows: Rows, device: str) -> dict[str, Any]:
    data, runs = rows.prepared({"kind": "subwords"}, LARGE["vocab"]), []
    for seed in _SEEDS:
        model, seconds = timed_fit(LARGE | {"train": LARGE["train"] | {"seed": seed, "device": device}}, data)
        scores = {f"{split}_bleu": bleu_of(model, rows, split, LARGE["evaluate"]) for split in ("valid", "test")}
        runs.append(seconds | scores)
    return {"seeds": runs} | {name: round(mean(run[name] for run in runs), 2) for name in runs[0]}


def timed_fit(settings: Mapping[str, Any], data: Data) -> tuple[Translator, dict[str, float]]:
    """`fit_seconds` also counts recording the graphs, checking them, and validation."""
    epochs: list[dict[str, float]] = []
    supervision, started = Supervision(lambda figures, epoch: epochs.append(figures)), time.perf_counter()
    model = fit(model_class(settings["model"]["kind"]), settings, data, lambda *plan: supervision).model
    seconds = {
        "fit_seconds": time.perf_counter() - started,
        "step_seconds": sum(one["epoch_seconds"] for one in epochs),
    }
    return cast(Translator, model), {name: round(value, 1) for name, value in seconds.items()}


def bleu_of(model: Translator, rows: Rows, split: str, search: Mapping[str, Any]) -> float:
    predictor = TranslationPredictor(model.codec, TorchSearcher([model]), TranslationSettings(**search))
    metric, pairs = MosesBleu("de", by_character=False), rows.splits[split]
    return round(metric.score(metric.statistics(predictor.answer(pairs["input"])[0], pairs["target"]).sum(0)), 2)
