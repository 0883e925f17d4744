"""What MLflow runs when it loads a registered model: any of its input formats in, labels or translations out."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from textmill.errors import UserError
from textmill.inference.loading import load_predictor
from textmill.inference.predictor import Predictor
from textmill.schema import Schema

_MOST_TOP = 100


class Served:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._lock = threading.Lock()  # The server gives each request a thread, and one request uses every core.

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> list[Any]:
        """A text for each input or, with `top`, a map that holds the scores too."""
        top = int((params or {}).get("top", 0))
        try:
            if not 0 <= top <= _MOST_TOP:
                raise UserError(f"top must be from 0 to {_MOST_TOP}, not {top}")
            texts = as_texts(data, self.predictor.codec.schema)
            with self._lock:
                return list(map(asdict, self.predictor.rank(texts, top))) if top else self.predictor.predict(texts)
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


def as_texts(data: Any, schema: Schema) -> list[Any]:
    """From one text, a list of texts, rows or records, or a table. The predictor refuses what is not text."""
    data = _plain(data)
    if isinstance(data, Mapping):
        columns = [cells if isinstance(cells, list) else [cells] for cells in map(_plain, data.values())]
        if len(set(map(len, columns))) > 1:
            raise UserError("the columns differ in length")
        data = [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]
    return [_text(_plain(row), schema) for row in (data if isinstance(data, list | tuple) else [data])]


def _text(row: Any, schema: Schema) -> Any:
    if isinstance(row, Mapping):
        row = _cells(row, schema)
    if not isinstance(row, list | tuple):
        return row
    if len(row) == 1 and (not schema.numeric or isinstance(row[0], str)):
        return _plain(row[0])
    if not schema.numeric or len(row) != len(schema.inputs):
        raise UserError(f"a row has {len(row)} values, but the model takes {_names(schema)}")
    return ",".join(_number(_plain(cell)) for cell in row)


def _cells(record: Mapping[Any, Any], schema: Schema) -> Sequence[Any]:
    """By the names that the model was trained on; by position only where no name can mislead."""
    if all(name in record for name in schema.inputs):
        return [record[name] for name in schema.inputs]
    if (len(record) == 1 and not schema.numeric) or all(isinstance(name, int) for name in record):
        return list(record.values())
    raise UserError(f"the model takes the columns {_names(schema)}")


def _number(cell: Any) -> str:
    if cell is None or cell is pd.NA:
        return ""
    if isinstance(cell, bool) or not isinstance(cell, Real | str):
        raise UserError(f"{type(cell).__name__} is not a number")
    return str(cell)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.to_dict("records")
    return value.tolist() if isinstance(value, np.ndarray | np.generic | pd.Series) else value


def _names(schema: Schema) -> str:
    return ", ".join(schema.inputs[:20]) + ", ..." * (len(schema.inputs) > 20)


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> Served:
    """MLflow calls this by name. `model_config` is the run's `evaluate` map."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        return Served(load_predictor([Path(path)], model_config, "model_config"))
    except UserError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from None
