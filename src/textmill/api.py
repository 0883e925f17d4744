"""Finding the models that a user names, and the code that they were trained with."""

import filecmp
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import textmill
from textmill.config import PARAMS, as_map, read_entry, read_params
from textmill.errors import UserError
from textmill.layout import model_dir
from textmill.startup import project_root

if TYPE_CHECKING:
    from textmill.inference.predictor import Predictor


def open_predictor(
    runs: list[textmill.Run], project: textmill.Run | None, device: str, settings: dict[str, Any]
) -> "Predictor":
    if not runs:
        raise UserError("name at least one run")
    root = Path(project) if project else project_root() or Path()
    found = [find_model(run, root) for run in runs]
    from textmill.inference.loading import load_predictor

    return load_predictor([folder for folder, _ in found], found[0][1] | settings, "settings", device)


def find_model(run: textmill.Run, root: Path) -> tuple[Path, dict[str, Any]]:
    """The bundle of a run or folder, and the settings that it was evaluated with."""
    params = root / PARAMS
    named = isinstance(run, str) and params.is_file() and run in read_params(params)["runs"]
    if not named and (Path(run).is_dir() or not isinstance(run, str) or os.sep in run):
        return Path(run), {}
    name = os.fspath(run)
    settings = as_map(read_entry("runs", name, params)["evaluate"], f"runs.{name}.evaluate")
    _use_code_of(root)
    return root / model_dir(name), {key: value for key, value in settings.items() if key != "split"}


def _use_code_of(root: Path) -> None:
    """A project's models may have been edited, so its runs are loaded with its own copy of the package."""
    own, current = (root / "src/textmill").resolve(), Path(textmill.__path__[0]).resolve()
    if not own.is_dir() or own == current:
        return
    loaded = {name.split(".")[1] for name in sys.modules if name.startswith("textmill.")}
    parts = ("text", "training", "translation", "classification", "inference")
    if loaded.isdisjoint(parts):
        textmill.__path__[:] = [str(own)]
        return
    files = [str(path.relative_to(own)) for part in parts for path in (own / part).rglob("*.py")]
    _, differing, missing = filecmp.cmpfiles(own, current, files, shallow=False)
    if differing or missing:
        raise UserError(
            f"{root} has its own {(differing + missing)[0]}, but this process has already imported textmill from "
            f"{current}; load this run first, or set PYTHONPATH={own.parent}"
        )
