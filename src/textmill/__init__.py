"""Trained, evaluated and servable translators and classifiers. `textmill.load` is the Python API."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from textmill.version import __version__

if TYPE_CHECKING:
    from textmill.runtime.predictor import Predictor

__all__ = ["__version__", "load"]


def load(
    run: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    project: str | os.PathLike[str] | None = None,
    device: str = "auto",
    trust_code: bool = False,
    **settings: Any,
) -> "Predictor":  # noqa: UP037  Unquoted, it would make `inspect.signature(load)` fail.
    """A trained model that takes raw text.

    `run` is a run's name, a model's folder, or a list of either for an ensemble. Names are looked up in `project`,
    by default the one that holds the current folder. `settings`, such as `beam_size`, override the run's `evaluate`.
    A folder from outside the project that holds someone's own kind of model needs `trust_code`.
    """
    from textmill.api import open_predictor

    runs = [run] if isinstance(run, str | os.PathLike) else list(run)
    return open_predictor(runs, project, device, settings, trust_code)
