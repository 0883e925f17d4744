"""The train stage: one run of `params.yaml`, from its tensors to its bundle and record."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, Protocol

import torch

from textmill.files import hash_files, listed, replacing_dir, write_json
from textmill.models.base.hardware import Hardware, choose_hardware, tune_process
from textmill.models.base.model import Model
from textmill.pipeline.fingerprints import stage_code
from textmill.runtime.codecs.codec import load_codec
from textmill.runtime.codecs.ragged import Examples
from textmill.serving.modules import model_class
from textmill.tasks.settings import TrainConfig, parse_training
from textmill.training.checkpoint import Checkpoints
from textmill.training.fit import Data, Supervision, fit
from textmill.training.loop import Log
from textmill.training.saving import save_bundle
from textmill.training.team import Team, is_member, join_team, launch
from textmill.workspace.layout import CODE, run_dir, tensors_dir, vocab_dir
from textmill.workspace.params import read_entry


class Tracker(Protocol):
    def following(self, record: Mapping[str, Any], source: str, hardware: str) -> AbstractContextManager[Log]:
        """Take the figures of a training for as long as that lasts."""

    def cancel(self) -> None:
        """Another process reports this training."""


def run_train(run: str, tracker: Tracker) -> None:
    """Train here, or start the processes that do. Each of those comes back to this function."""
    entry, key = read_entry("runs", run), f"runs.{run}"
    kind = model_class(entry["model"]["kind"], CODE, f"{key}.model.kind")
    given = parse_training(kind.Training, entry["train"], f"{key}.train")
    if given.processes * given.hosts > 1 and not is_member():
        tracker.cancel()
        return launch(given, choose_hardware(given.device).device, "stages.train", run)
    with ExitStack() as stack:
        job = _Job(run, entry, tracker, stack)
        fitted = fit(kind, entry, job.data, job.supervise, key)
        if job.team.local_rank == 0:  # DVC expects the outputs on every host.
            size = sum(parameter.numel() for parameter in fitted.model.parameters())
            with replacing_dir(run_dir(run)) as folder:
                save_bundle(fitted.model, folder / "model", job.code.own)
                outcome = {"parameters": size, "best_epoch": fitted.best_epoch, "history": fitted.history}
                write_json(folder / "run.json", job.record | outcome)
            job.finish()


class _Job:
    """What the pipeline adds to a fit: its record, its team, MLflow, checkpoints and a line for each epoch."""

    def __init__(self, run: str, entry: dict[str, Any], tracker: Tracker, stack: ExitStack) -> None:
        self._run, self._dataset, self._tracker, self._stack = run, entry["dataset"], tracker, stack
        self._folders = {split: tensors_dir(self._dataset, split) for split in ("train", "valid")}
        self._folders["vocab"] = vocab_dir(self._dataset)
        train, valid, vocab = self._folders.values()
        self.data = Data(load_codec(vocab), Examples.load(train), Examples.load(valid))
        self.code = stage_code("train").add_kind(entry["model"]["kind"], CODE)
        self.team = Team()
        self.record: dict[str, Any] = {}
        """What is trained, and the `key` by which MLflow and the checkpoint know it."""

    def supervise(self, model: Model, config: TrainConfig, hardware: Hardware) -> Supervision:
        self._describe(model, config)
        tune_process(hardware)
        self.team = self._stack.enter_context(join_team(hardware.device, self.record["key"]))
        self._checkpoints = Checkpoints(
            Path("artifacts/checkpoints", self._run),
            f"{self.record['key']} {hardware} {torch.__version__}",
            float(os.environ.get("TEXTMILL_CHECKPOINT_SECONDS", 30)),
            self.team,
        )
        if self.team.rank:
            self._tracker.cancel()
            return Supervision(None, self._checkpoints, self.team)
        shared = f", in {self.team.size} processes" if self.team.size > 1 else ""
        print(f"Training {self._run} on {len(self.data.train):,} rows, on the {hardware}{shared}.", flush=True)
        source = read_entry("datasets", self._dataset)["source"]
        self._log = self._stack.enter_context(self._tracker.following(self.record, source, str(hardware)))
        self._epochs, self._started = config.epochs, time.perf_counter()
        return Supervision(self._show, self._checkpoints, self.team)

    def finish(self) -> None:
        self._checkpoints.discard()
        if self.team.rank == 0:
            self._log({"train_seconds": time.perf_counter() - self._started}, 0)

    def _describe(self, model: Model, config: TrainConfig) -> None:
        groups = {"model": model.config, "train": config, "tokenize": model.codec.tokenize, "vocab": model.codec.vocab}
        identity = {
            "name": self._run,
            "params": {"dataset": self._dataset}
            | {name: group.model_dump(mode="json") for name, group in groups.items()},
            "data": {name: hash_files(*listed(folder)) for name, folder in self._folders.items()},
            "code": self.code.digest(),
        }
        self.record = identity | {"key": hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]}

    def _show(self, figures: dict[str, float], epoch: int) -> None:
        if epoch % max(1, self._epochs // 20) == 0:
            shown = "  ".join(f"{name} {value:.4f}" for name, value in figures.items() if "second" not in name)
            print(f"epoch {epoch}/{self._epochs}  {shown}  {figures['epoch_seconds']:.1f} s", flush=True)
        self._log(figures, epoch)
