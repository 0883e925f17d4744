"""Trained, evaluated and servable translators and classifiers. `textmill.load` is the Python API."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textmill.inference.predictor import Predictor

Run = str | os.PathLike[str]


def load(run: Run | Sequence[Run], *, project: Run | None = None, device: str = "auto", **settings: Any) -> "Predictor":
    """A trained model that takes raw text.

    `run` is a run's name, a model's folder, or a list of either for an ensemble. Names are looked up in `project`,
    by default the one that holds the current folder. `settings`, such as `beam_size`, override the run's `evaluate`.
    """
    from textmill.api import open_predictor

    return open_predictor([run] if isinstance(run, str | os.PathLike) else list(run), project, device, settings)
