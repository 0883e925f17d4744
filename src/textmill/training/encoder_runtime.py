"""Choosing the quickest runtime that gives an encoder's answers."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from textmill.runtime import ctranslate, encoding_ctranslate
from textmill.runtime.codecs.ragged import Ragged
from textmill.training.agreement import probe
from textmill.training.converting import encoder_spec, write_encoder_graph
from textmill.training.rounding import save_spec

_MOST_MOVED = 0.02
"""The mean share of a row's probability that rounding to 8 bits may move between classes."""
_TOLERANCE = 2e-3


def write_encoder_runtime(model: Any, folder: Path) -> str:
    """Returns its name. In float32 a runtime must match the model, and only then may it round the weights."""
    made_up = probe(model.codec)
    sample = made_up if model.sample is None else model.sample
    engine: Callable[[], Any]
    files, engine = folder / ctranslate.FOLDER, partial(encoding_ctranslate.Engine, folder, model.codec)
    with suppress(Exception):  # CTranslate2 does not know every network, nor what a user has made of one.
        save_spec(encoder_spec(model.network), files, rounded=False)
        if _moved(engine, model, made_up).max() <= _TOLERANCE:
            save_spec(encoder_spec(model.network), files, rounded=True)
            if not _moved(engine, model, sample).mean() <= _MOST_MOVED:
                save_spec(encoder_spec(model.network), files, rounded=False)
            return "encoder"
    shutil.rmtree(files, ignore_errors=True)
    from textmill.runtime import encoding_onnx

    files, engine = folder / encoding_onnx.FOLDER, partial(encoding_onnx.Engine, folder, model.codec)
    with suppress(Exception):
        write_encoder_graph(model.network, model.rows[None, -9:].repeat(2, 1), files / encoding_onnx.GRAPH)
        if _moved(engine, model, made_up).max() <= _TOLERANCE:
            return "encoder-onnx"
    shutil.rmtree(files, ignore_errors=True)
    return "torch"


def _moved(engine: Callable[[], Any], model: Any, inputs: Ragged) -> np.ndarray:
    wanted = model.probabilities(inputs)
    return np.abs(engine().probabilities(inputs) - wanted).sum(1) / (2 * wanted.sum(1).clip(1))
