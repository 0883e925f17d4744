"""A search in MLflow: one parent run, with a child for each trial.

Another process copies them there from the search's own files, so a slow or failing store costs it no time and no trial.
"""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.evaluation.tuning.history import History, Trial
from textmill.files import read_json, write_json
from textmill.tracking.companion import start_companion, tell
from textmill.tracking.failures import explaining_failure
from textmill.tracking.store import Store

SEARCH, _TRIAL, _PARENT = "textmill.search", "textmill.trial", "mlflow.parentRunId"
_ABOUT = "search.json"


class Mirror:
    """The search's side. The other process starts at once, out of reach of Ctrl-C, and loads MLflow meanwhile."""

    def __init__(self) -> None:
        self._process = start_companion("textmill.tracking.trials")
        self._about: dict[str, Any] = {}

    def follow(self, folder: Path, run: str, source: str, metric: str, params: Mapping[str, Any]) -> None:
        """`folder` holds the search's history, and its name is the search's key."""
        self._folder, self._about = folder, {"run": run, "source": source, "metric": metric, "params": params}
        write_json(folder / _ABOUT, self._about)
        tell(self._process, os.fsencode(folder) + b"\n")

    def update(self) -> None:
        tell(self._process, b"\n")

    def conclude(self, summary: str, figures: Mapping[str, float]) -> None:
        write_json(self._folder / _ABOUT, self._about | {"summary": summary, "figures": figures})

    def close(self, seconds: float) -> None:
        """Wait this long for the last trials to arrive. After that the other process goes on alone."""
        try:
            said = self._process.communicate(timeout=max(seconds, 0.01))[0].decode()
        except subprocess.TimeoutExpired:
            said = ""
            if self._about:
                print("MLflow is still taking the trials in.", file=sys.stderr)
        if self._about and (said or self._process.returncode):
            warning = said or "MLflow has not taken the trials"
            print(f"warning: {warning}\nThe search is kept, and tuning again adds its trials.", file=sys.stderr)


def mirror(store: Store, folder: Path, ended: bool) -> None:
    """Add what MLflow lacks of the search in `folder`. Until it has `ended`, the last trial may be under way."""
    about, trials = read_json(folder / _ABOUT), History.open(folder).trials
    source, metric, key = about["source"], about["metric"], {SEARCH: folder.name}
    experiment = store.experiment(source)
    with store.lock:
        name = f"{about['run']} tuning"
        parent = next(iter(store.find(source, key)), None) or store.client.create_run(experiment, None, key, name)
    parent_id = parent.info.run_id
    present = _children(store, experiment, parent_id)
    for trial in trials if ended else [trial for trial in trials if trial.seconds]:
        name = f"{trial.number} {trial.started:.3f}"
        if name not in present or present[name].info.status == "RUNNING":
            tags = {_TRIAL: name, _PARENT: parent_id}
            child = present.get(name) or store.client.create_run(
                experiment, int(trial.started * 1000), tags, f"{about['run']} trial {trial.number}"
            )
            _write_trial(store, child, trial, metric)
    points = {(name, len(trials)): (value, time.time()) for name, value in about.get("figures", {}).items()}
    store.write(parent, about["params"], {"mlflow.note.content": about["summary"]} if points else {}, points)
    if ended:
        store.client.set_terminated(parent_id, "FINISHED" if "summary" in about else "KILLED")
    else:
        store.client.update_run(parent_id, "RUNNING")


def _children(store: Store, experiment: str, parent_id: str) -> dict[str, Any]:
    found = store.client.search_runs([experiment], f"tags.`{_PARENT}` = '{parent_id}'", max_results=50_000)
    return {run.data.tags.get(_TRIAL, ""): run for run in found}


def _write_trial(store: Store, child: Any, trial: Trial, metric: str) -> None:
    figures = {"merit": trial.merit, f"best_valid_{metric}": trial.score, "trial_seconds": trial.seconds}
    end = trial.started + trial.seconds
    points = {(name, 0): (value, end) for name, value in figures.items() if value is not None}
    store.write(child, trial.settings, {"textmill.failure": trial.failure[:500]} if trial.failure else {}, points)
    status = "FAILED" if trial.failure.startswith("failed") else "KILLED" if trial.merit is None else "FINISHED"
    store.client.set_terminated(child.info.run_id, status, int(end * 1000))


def _follow() -> str:
    """Standard input brings the folder, then a line for each trial, and closes at the end. Returns any warning."""
    store = None
    with suppress(Exception):  # The last attempt explains it.
        store = Store()
    first, _, _ = os.read(0, 1 << 16).partition(b"\n")
    if not first:
        return ""
    folder = Path(os.fsdecode(first))
    while os.read(0, 1 << 16):
        with suppress(Exception):
            mirror(store := store or Store(), folder, ended=False)
    try:
        with explaining_failure():
            mirror(store or Store(), folder, ended=True)
    except UserError as error:
        return str(error)
    return ""


if __name__ == "__main__":
    print(_follow(), end="", flush=True)
    os._exit(0)  # The search waits for this process, and unloading MLflow is slow.
