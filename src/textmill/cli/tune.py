"""`textmill tune`."""

import json
import math
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from textmill.errors import UserError

_LAST_SYNC_SECONDS = 1.0
"""Training stops this much earlier, so that MLflow can take the last trials."""


def tune(
    run: Annotated[str, typer.Argument(help="A run in params.yaml.")],
    minutes: Annotated[float, typer.Option(help="The most that the whole command takes.")] = 5,
) -> None:
    """Search a run's settings without reading test, and add the outcome to params.yaml as the run RUN-tuned."""
    ending = min(1.5 + minutes, 6)  # Seconds for Python itself to start and to exit, which a busy machine slows.
    end = time.monotonic() + 60 * minutes - ending
    from filelock import FileLock, Timeout

    from textmill.workspace.layout import tuning_dir
    from textmill.workspace.params import read_entry

    if not 0 < minutes < math.inf:
        raise UserError(f"--minutes must be above 0, not {minutes:g}")
    entry = read_entry("runs", run)
    try:
        with FileLock(tuning_dir(run) / "lock", blocking=False):
            _tune(run, entry, end)
    except Timeout:
        raise UserError(f"{run} is being tuned by another process; wait for it, or stop it") from None


def _tune(run: str, entry: dict[str, Any], end: float) -> None:
    from textmill.evaluation.tuning.history import with_settings
    from textmill.project.tuned_run import params_with_tuned, tuned_name, write_tuned
    from textmill.tracking.trials import Mirror

    params_with_tuned(run, with_settings(entry, {}))  # What cannot be written is refused before the search.
    _prepare(run, entry)
    mirror, patience = Mirror(), 0.0
    try:
        from textmill.project.tuning import search_settings

        settings = search_settings(run, entry, end - _LAST_SYNC_SECONDS, mirror)
        write_tuned(run, with_settings(entry, settings))
        listed = "".join(f"\n  {key}: {json.dumps(value)}" for key, value in settings.items())
        outcome = f"these settings:{listed}" if settings else "the old settings."
        print(f"params.yaml now has {tuned_name(run)}, with {outcome}")
        print(f"Next: `dvc repro evaluate@{tuned_name(run)}`", flush=True)
        patience = min(end - time.monotonic(), 30)
    finally:
        mirror.close(patience)


def _prepare(run: str, entry: dict[str, Any]) -> None:
    from textmill.config import as_map, choose
    from textmill.project.prepared import is_prepared
    from textmill.workspace.params import read_params
    from textmill.workspace.tools import dvc

    if "kind" not in as_map(entry["model"], f"runs.{run}.model"):
        raise UserError(f"runs.{run}.model: the key 'kind' is required")
    dataset = choose(entry["dataset"], read_params()["datasets"], f"runs.{run}.dataset")
    if not is_prepared(dataset):
        print(f"Preparing the data first, with `dvc repro numericalize@{dataset}`.", flush=True)
        dvc(Path(), "repro", f"numericalize@{dataset}")
