"""What MLflow runs when it loads a registered model: any of its input formats in, labels or translations out."""

import os
import threading
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from textmill.errors import UserError
from textmill.inference.loading import load_predictor
from textmill.inference.predictor import Predictor


class Served:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._lock = threading.Lock()  # The server gives each request a thread, and one request uses every core.

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> list[Any]:
        """A text for each input or, with `top`, a map that holds the scores too."""
        top = int((params or {}).get("top", 0))
        try:
            texts = [data] if isinstance(data, str) or getattr(data, "ndim", 1) == 0 else data
            with self._lock:
                return list(map(asdict, self.predictor.rank(texts, top))) if top else self.predictor.predict(texts)
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> Served:
    """MLflow calls this by name. `model_config` is the run's `evaluate` map."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        return Served(load_predictor([Path(path)], model_config, "model_config"))
    except UserError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from None
