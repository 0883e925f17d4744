"""What MLflow runs when it loads a registered model: any of its input formats in, labels or translations out."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from textmill.errors import UserError
from textmill.runtime.bundle import OWN_CODE, open_bundle
from textmill.runtime.predictor import Predictor
from textmill.serving.loading import load_predictor


class Served:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        # The server spreads requests over threads, and torch would keep a team of its own busy for each of them.
        self._workers: dict[int, ThreadPoolExecutor] = {}

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> list[Any]:
        """A text for each input or, with `top`, a map that holds the scores too."""
        top = int((params or {}).get("top", 0))
        try:
            texts = [data] if isinstance(data, str) or getattr(data, "ndim", 1) == 0 else data
            worker = self._workers.setdefault(os.getpid(), ThreadPoolExecutor(1))  # Threads do not survive a fork.
            if top:
                return list(map(asdict, worker.submit(self.predictor.rank, texts, top).result()))
            return worker.submit(self.predictor.predict, texts).result()
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> Served:
    """MLflow calls this by name. `model_config` is the run's `evaluate` map."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        return Served(load_predictor([open_bundle(Path(path), Path(path, OWN_CODE))], model_config, "model_config"))
    except UserError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from None
