"""What training and evaluation saw and no output may hold, such as timings. It waits here until MLflow takes it."""

import hashlib
import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textmill.files import hash_files, read_json
from textmill.tracking.location import workspace
from textmill.workspace.layout import model_dir, run_dir

COMMIT = "mlflow.source.git.commit"
Points = dict[tuple[str, int], tuple[float, float]]
"""Each figure's value and time, by its name and epoch."""


@dataclass
class Journal:
    """The sum of the entries under one key, which is a training's or an evaluation's."""

    tags: dict[str, str] = field(default_factory=dict)
    points: Points = field(default_factory=dict)
    owners: list[str] = field(default_factory=list)
    """The process of each attempt at the training."""
    state: dict[str, Any] = field(default_factory=dict)
    """A training's latest `status`, `source`, `record` and `weights`, or the run that was `evaluated`."""

    @property
    def ended(self) -> float | None:
        """Unknown where the work was done on another machine."""
        return max((at for _, at in self.points.values()), default=None)


def journal_path(key: str) -> Path:
    return workspace() / "artifacts/journals" / f"{key}.jsonl"


def note(key: str, **entry: Any) -> None:
    journal_path(key).parent.mkdir(parents=True, exist_ok=True)
    with journal_path(key).open("a", encoding="utf-8") as journal:
        journal.write(f"\n{json.dumps(entry)}\n")


def read_journal(key: str) -> Journal:
    journal = Journal()
    with suppress(FileNotFoundError), journal_path(key).open("rb") as lines:
        for line in lines:
            with suppress(ValueError):  # A kill can tear a line.
                entry = json.loads(line)
                journal.tags |= entry.get("tags", {})
                journal.state |= entry.get("state", {})
                journal.owners += [entry["owner"]] if "owner" in entry else []
                for name, value in entry.get("figures", {}).items():
                    journal.points[name, entry["epoch"]] = value, entry["time"]
    return journal


def finished_state(run: str) -> dict[str, Any]:
    """Of the training whose outputs are on disk. A bundle's index holds the hash of its every other file."""
    weights = hash_files(model_dir(run) / "bundle.json")[:32]
    return {"status": "FINISHED", "record": read_json(run_dir(run) / "run.json"), "weights": weights}


def evaluation_key(evaluation: Mapping[str, Any]) -> str:
    """The same for the same answers on the same rows, whatever became of the pictures or the code."""
    outcome = [digest for name, digest in evaluation["sha256"].items() if name.endswith((".json", ".csv"))]
    return hashlib.sha256(json.dumps([outcome, evaluation["settings"]], sort_keys=True).encode()).hexdigest()[:32]


def origin_tags() -> dict[str, str]:
    """True only in the stage that does the work. A later sync may stand at any other commit."""
    tags = {"dvc.experiment": os.environ.get("DVC_EXP_NAME", "")}
    with suppress(OSError):
        head = subprocess.run(["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True)
        tags[COMMIT] = head.stdout.decode().strip()
    return {name: value for name, value in tags.items() if value}
