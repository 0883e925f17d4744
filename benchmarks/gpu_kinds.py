"""One kind's short training on a device: whether its graphs, a resumed run and its predictions match the plain path."""

import io
import time
from collections.abc import Mapping
from contextlib import redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.gpu_data import Rows
from benchmarks.gpu_models import weights_for
from textmill.runtime.bundle import open_bundle
from textmill.runtime.kinds import BUILT_IN
from textmill.serving.loading import load_predictor
from textmill.serving.modules import model_class
from textmill.training.checkpoint import Checkpoints, Groups, Position
from textmill.training.fit import Data, Fitted, Supervision, fit
from textmill.training.saving import save_bundle

_SIZES = {"train": 1000, "valid": 100, "test": 100}
_MODELS = {"conv2d": {"shape": [1, 8, 8]}}
_WITH_GRAPHS = "gru", "transformer"
_STOPPED_AT = 5
_MOST_LOSS_GAP, _FEWEST_SAME_ANSWERS = 0.03, 0.98


class _Stopped(Exception):
    pass


class _StoppingOnce(Checkpoints):
    """Saves after a few steps, and stops the training there."""

    steps = 0

    def due(self) -> bool:
        self.steps += 1
        return self.steps == _STOPPED_AT

    def save(self, position: Position, groups: Groups) -> None:
        super().save(position, groups)
        raise _Stopped


def check_kind(kind: str, sets: Mapping[str, Rows], device: str, scratch: Path) -> dict[str, Any]:
    task, tokens = BUILT_IN[kind].task, BUILT_IN[kind].reads[0]
    rows = sets["multi30k" if task == "translation" else "digits" if tokens == "numbers" else "banking77"]
    rows, figures = rows.at_most(**_SIZES), dict[str, Any]()
    tokenize = {"kind": "subwords" if tokens == "words" else tokens}
    if tokens == "pretrained":
        tokenize["pretrained"], figures["weights"] = weights_for(kind, rows.texts(), scratch / "weights")
    data, started = rows.prepared(tokenize), time.perf_counter()
    train: dict[str, Any] = {"epochs": 2} | ({} if kind == "ngram" else {"device": device})
    with redirect_stderr(io.StringIO()) as warnings:
        fitted = _fit(kind, train, data)
    figures |= {"seconds": round(time.perf_counter() - started, 1), "valid_loss": fitted.history[-1]["valid_loss"]}
    figures["warnings"] = warnings.getvalue()
    checks = {"resume": _resumes_to(fitted, kind, train, data, scratch)}
    if kind in _WITH_GRAPHS:
        plain = _fit(kind, train | {"cuda_graphs": False}, data).history[-1]["valid_loss"]
        figures["valid_loss_without_graphs"] = plain
        near = abs(figures["valid_loss"] / plain - 1) <= _MOST_LOSS_GAP
        checks["graphs"] = near and "CUDA graphs" not in figures["warnings"]
    figures["same_answers"] = _same_answers(fitted, rows.splits["test"]["input"], device, scratch / "bundle")
    checks["prediction"] = figures["same_answers"] >= _FEWEST_SAME_ANSWERS
    return figures | checks | {"agrees": all(checks.values())}


def _fit(kind: str, train: dict[str, Any], data: Data, checkpoints: Checkpoints | None = None) -> Fitted:
    settings = {"model": {"kind": kind} | _MODELS.get(kind, {}), "train": train}
    return fit(model_class(kind), settings, data, lambda *plan: Supervision(None, checkpoints))


def _resumes_to(whole: Fitted, kind: str, train: dict[str, Any], data: Data, scratch: Path) -> bool:
    """Whether a training that is stopped and resumed ends with the very same weights."""
    checkpoints = _StoppingOnce(scratch / "checkpoint", kind, 0)
    with suppress(_Stopped):
        _fit(kind, train, data, checkpoints)
    resumed = _fit(kind, train, data, checkpoints).model.state_dict()
    same = all(torch.equal(tensor, resumed[name]) for name, tensor in whole.model.state_dict().items())
    return same and checkpoints.steps > _STOPPED_AT


def _same_answers(fitted: Fitted, inputs: list[str], device: str, folder: Path) -> float:
    """The share of answers on the device that equal those on the CPU."""
    folder.mkdir(parents=True)
    save_bundle(fitted.model, folder)
    own_code = [replace(open_bundle(folder), runtime="torch")]
    found, plain = (load_predictor(own_code, device=place).answer(inputs)[0] for place in (device, "cpu"))
    return float(np.mean(np.array(found) == np.array(plain)))
