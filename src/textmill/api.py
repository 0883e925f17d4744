"""Finding the models that a user names."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from textmill.errors import UserError
from textmill.files import read_json
from textmill.runtime.bundle import INDEX, Bundle, open_bundle
from textmill.runtime.predictor import Predictor
from textmill.serving.loading import load_predictor
from textmill.workspace.layout import CODE, model_dir, results_dir
from textmill.workspace.params import PARAMS, read_entry, read_params, split_settings
from textmill.workspace.startup import current_project, project_root

Run = str | os.PathLike[str]


class Found(NamedTuple):
    bundle: Bundle
    settings: dict[str, Any]
    """The run's `evaluate` map. A folder has none."""


def open_predictor(
    runs: Sequence[Run], project: Run | None, device: str, settings: dict[str, Any], trust_code: bool = False
) -> Predictor:
    if not runs:
        raise UserError("name at least one run")
    found = [find_model(run, Path(project) if project else None, trust_code) for run in runs]
    return load_predictor([one.bundle for one in found], found[0].settings | settings, "settings", device)


def find_model(run: Run, project: Path | None = None, trust_code: bool = False) -> Found:
    """By a run's name, or by a model's folder."""
    root = project or project_root() or Path()
    if isinstance(run, str) and Path(run).name == run and (_is_run(run, root) or not Path(run).is_dir()):
        return _find_run(run, current_project(root))
    folder = Path(run)
    home = project_root(folder) if folder.is_dir() else None
    bundle = open_bundle(folder, current_project(home or root) / CODE)
    if bundle.own_code and not trust_code and not bundle.own_code.resolve().is_relative_to(root.resolve()):
        raise UserError(
            f"the model in {folder} would run the code in {bundle.own_code}, which is not this project's. "
            "If you trust that code, pass trust_code=True, or --trust-code"
        )
    return Found(bundle, {})


def _is_run(name: str, root: Path) -> bool:
    with suppress(UserError):
        return name in read_params(root / PARAMS)["runs"]
    return (root / model_dir(name) / INDEX).is_file()


def _find_run(name: str, root: Path) -> Found:
    """A mistake in `params.yaml` keeps no trained model from answering, with the settings that it was scored with."""
    folder, evaluation = root / model_dir(name), root / results_dir(name) / "evaluation.json"
    key, evaluated = f"runs.{name}.evaluate", None
    with suppress(OSError, ValueError, KeyError):
        evaluated = read_json(evaluation)["settings"]
    try:
        settings = split_settings(read_entry("runs", name, root / PARAMS), key)[1]
        bundle = open_bundle(folder, root / CODE)
        if evaluated and not settings.items() <= evaluated.items():
            load_predictor([bundle], settings, key, "cpu")  # Nothing has tried these settings yet.
    except UserError as error:
        if evaluated is None:
            raise
        bundle, settings = open_bundle(folder, root / CODE), evaluated
        print(f"warning: {error}\n{name} answers with the settings of its last evaluation.", file=sys.stderr)
    return Found(bundle, settings)
