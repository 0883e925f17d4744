"""What a search has found so far. It is written after every step, so that the search can go on after any stop."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from textmill.files import read_json, replacing, write_json

Settings = dict[str, Any]
"""Values under keys such as `train.lr`."""


def with_settings(entry: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """A copy of a run's entry, which shares no map with it."""
    changed = json.loads(json.dumps(dict(entry)))
    for key, value in settings.items():
        group, name = key.split(".")
        changed[group] = (changed[group] or {}) | {name: value}
    return dict(changed)


@dataclass
class Trial:
    number: int
    """Trial 0 has the run's own settings."""
    settings: Settings
    started: float
    seconds: float = 0.0
    merit: float | None = None
    score: float | None = None
    """The headline score on the validation rows."""
    failure: str = "was interrupted"
    """Why it has no merit. It is written beforehand, so that settings that kill the process are not tried again."""


@dataclass
class History:
    folder: Path
    trials: list[Trial] = field(default_factory=list)

    @classmethod
    def open(cls, folder: Path) -> History:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return cls(folder, [Trial(**trial) for trial in read_json(folder / "trials.json")])
        return cls(folder)

    def save(self) -> None:
        write_json(self.folder / "trials.json", list(map(asdict, self.trials)))

    def has_fold(self, trial: Trial, fold: int) -> bool:
        return self._fold_file(trial, fold).is_file()

    def fold(self, trial: Trial, fold: int) -> np.ndarray:
        return np.asarray(np.load(self._fold_file(trial, fold)))

    def save_fold(self, trial: Trial, fold: int, statistics: np.ndarray) -> None:
        with replacing(self._fold_file(trial, fold)) as scratch, scratch.open("wb") as file:
            np.save(file, statistics)

    def _fold_file(self, trial: Trial, fold: int) -> Path:
        return self.folder / f"trial-{trial.number}-{trial.started:.0f}-fold-{fold}.npy"
