"""What MLflow runs when it loads a registered model: any of its input formats in, labels or translations out."""

import os
from collections.abc import Iterator, Mapping, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from textmill.errors import UserError
from textmill.runtime.bundle import OWN_CODE, open_bundle
from textmill.runtime.cells import BadNumber
from textmill.runtime.inputs import checked_texts
from textmill.runtime.predictor import Predictor
from textmill.serving.loading import load_predictor
from textmill.tracking.gate import install_gate, is_scoring_server
from textmill.tracking.limits import Limits, cost_of, default_limits

_TURNS = 20
"""A request at the default limits is answered in about this many parts, and other requests go between them."""


class Served:
    def __init__(self, predictor: Predictor, limits: Limits | None = None) -> None:
        """Only a server has `limits`."""
        self.predictor, self.limits = predictor, limits
        # The server spreads requests over threads, and torch would keep a team of its own busy for each of them.
        self._workers: dict[int, ThreadPoolExecutor] = {}

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> list[Any]:
        """A text for each input or, with `top` or `explain`, a map that holds the scores too."""
        top, explain = int((params or {}).get("top", 0)), bool((params or {}).get("explain"))
        data = [data] if isinstance(data, str) or getattr(data, "ndim", 1) == 0 else data
        with _as_bad_request():
            cost = cost_of(top, explain)
            if not self.limits:
                return self._answer(data, top, explain)
            answers: list[Any] = []
            for turn in _turns(self._admitted(data, self.limits, cost), default_limits(self.predictor), cost):
                try:
                    answers += self._answer(turn, top, explain)
                except BadNumber as error:
                    error.row += len(answers)
                    raise
            return answers

    def _admitted(self, data: Any, limits: Limits, cost: int) -> list[str]:
        if isinstance(data, Sized) and not isinstance(data, Mapping):  # Before the time is spent on reading the rows.
            limits.check("rows", len(data), cost)
        texts = checked_texts(data, self.predictor.codec.schema)
        limits.check("rows", len(texts), cost)
        limits.check("characters", sum(map(len, texts)), cost)
        limits.check("text", max(map(len, texts), default=0), cost)
        return texts

    def _answer(self, texts: Any, top: int, explain: bool) -> list[Any]:
        worker = self._workers.setdefault(os.getpid(), ThreadPoolExecutor(1))  # Threads do not survive a fork.
        if top or explain:
            method: Any = self.predictor.explain if explain else self.predictor.rank
            return list(map(asdict, worker.submit(method, texts, top or 1).result()))
        return worker.submit(self.predictor.predict, texts).result()


def _turns(texts: list[str], limits: Limits, cost: int) -> Iterator[list[str]]:
    rows, characters = (most // (_TURNS * cost) for most in (limits.rows, limits.characters))
    turn: list[str] = []
    size = 0
    for text in texts:
        if turn and (len(turn) >= rows or size + len(text) > characters):
            yield turn
            turn, size = [], 0
        turn.append(text)
        size += len(text)
    yield turn


@contextmanager
def _as_bad_request() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> Served:
    """MLflow calls this by name. `model_config` is the run's `evaluate` map."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    with _as_bad_request():
        predictor = load_predictor([open_bundle(Path(path), Path(path, OWN_CODE))], model_config, "model_config")
        if not is_scoring_server():
            return Served(predictor)
        limits = default_limits(predictor).overridden()
        install_gate(limits)
        return Served(predictor, limits)
