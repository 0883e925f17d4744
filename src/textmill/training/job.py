"""The train stage: one run of `params.yaml`, from its tensors to its bundle and record."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch

from textmill.config import as_map, choose, read_entry, read_params
from textmill.errors import UserError
from textmill.files import hash_files, replacing_dir, write_json
from textmill.layout import run_dir, tensors_dir, vocab_dir
from textmill.text.codec import Codec
from textmill.text.ragged import Examples
from textmill.training.bundle import save_bundle
from textmill.training.checkpoint import Checkpoints
from textmill.training.hardware import choose_hardware, tune_process
from textmill.training.kinds import PACKAGE, code_path, model_files
from textmill.training.loop import Log, Trainer
from textmill.training.setup import set_up
from textmill.training.team import Team, is_member, join_team, launch


class Tracker(Protocol):
    def following(self, record: Mapping[str, Any], source: str, hardware: str) -> AbstractContextManager[Log]:
        """Take the figures of a training for as long as that lasts."""

    def cancel(self) -> None:
        """Another process reports this training."""


class Job:
    def __init__(self, run: str) -> None:
        entry, key = read_entry("runs", run), f"runs.{run}"
        kind = choose(as_map(entry["model"], f"{key}.model").get("kind"), model_files(), f"{key}.model.kind")
        if entry["code"] != code_path(kind):
            raise UserError(f"{key}.code: must be {code_path(kind)} for the kind {kind}, so that DVC sees its edits")
        dataset = choose(entry["dataset"], read_params()["datasets"], f"{key}.dataset")
        self.name = run
        self.source: str = read_entry("datasets", dataset)["source"]
        folders = {split: tensors_dir(dataset, split) for split in ("train", "valid")} | {"vocab": vocab_dir(dataset)}
        self._train, self._valid = Examples.load(folders["train"]), Examples.load(folders["valid"])
        codec = Codec.load(folders["vocab"])
        self._model, self._config = set_up(entry["model"], entry["train"], codec, self._train, key)
        self.hardware = choose_hardware(self._config.device, self._config.precision)
        settings = {
            "model": self._model.config,
            "train": self._config,
            "tokenize": codec.tokenize,
            "vocab": codec.vocab,
        }
        identity = {
            "name": run,
            "params": {"dataset": dataset} | {name: group.model_dump(mode="json") for name, group in settings.items()},
            "data": {name: hash_files(*sorted(folder.iterdir())) for name, folder in folders.items()},
            "code": hash_files(*_code_files(kind)),
        }
        self.record: dict[str, Any] = identity | {"key": hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]}
        """What is trained, and the `key` by which MLflow and the checkpoint know it."""

    def run(self, tracker: Tracker) -> None:
        """Train here, or start the processes that do. Each of those comes back to this method."""
        config = self._config
        if config.processes * config.hosts > 1 and not is_member():
            if not self._model.uses_autograd:
                raise UserError(f"runs.{self.name}.train: this kind trains in one process; remove processes and hosts")
            tracker.cancel()
            return launch(config, self.hardware.device, "stages.train", self.name)
        tune_process(self.hardware)
        with join_team(self.hardware.device, self.record["key"]) as team:
            if team.rank:
                tracker.cancel()
                return self._train_and_save(None, team)
            print(f"Training {self.name} on {len(self._train):,} rows, on the {self.hardware}.", flush=True)
            with tracker.following(self.record, self.source, str(self.hardware)) as log:
                started = time.perf_counter()
                self._train_and_save(partial(self._show, log), team)
                log({"train_seconds": time.perf_counter() - started}, 0)

    def _show(self, log: Log, figures: dict[str, float], epoch: int) -> None:
        if epoch % max(1, self._config.epochs // 20) == 0:
            shown = "  ".join(f"{name} {value:.4f}" for name, value in figures.items() if "second" not in name)
            print(f"epoch {epoch}/{self._config.epochs}  {shown}  {figures['epoch_seconds']:.1f} s", flush=True)
        log(figures, epoch)

    def _train_and_save(self, log: Log | None, team: Team) -> None:
        checkpoints = Checkpoints(
            Path("artifacts/checkpoints", self.name),
            f"{self.record['key']} {self.hardware} {torch.__version__}",
            float(os.environ.get("TEXTMILL_CHECKPOINT_SECONDS", 30)),
            team,
        )
        end = Trainer(self._model, self._config, self.hardware, log, checkpoints, team).fit(self._train, self._valid)
        if team.local_rank == 0:  # DVC expects the outputs on every host.
            size = sum(parameter.numel() for parameter in self._model.parameters())
            with replacing_dir(run_dir(self.name)) as folder:
                save_bundle(self._model, folder / "model")
                outcome = {"parameters": size, "best_epoch": end.best_epoch, "history": end.history}
                write_json(folder / "run.json", self.record | outcome)
            checkpoints.discard()


def _code_files(kind: str) -> list[Path]:
    """The code that decides the weights."""
    own = PACKAGE.joinpath(*model_files()[kind].parts[:2])
    folders = own, own.parent / "base", PACKAGE / "text", PACKAGE / "training"
    return [own] * own.is_file() + [path for folder in folders for path in sorted(folder.glob("*.py"))]
