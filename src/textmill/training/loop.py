"""The one training loop."""

import json
import math
import sys
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from textmill.errors import UserError
from textmill.kernels.crowding import sharing_the_cores
from textmill.models.base.hardware import Hardware
from textmill.models.base.model import Model, Stepper, learning_rate
from textmill.runtime.codecs.ragged import Examples
from textmill.tasks.settings import TrainConfig
from textmill.training.checkpoint import Checkpoints, Position, random_state, restore_random_state
from textmill.training.shared_step import SharedStepper
from textmill.training.steppers import choose_stepper
from textmill.training.team import Team

Log = Callable[[dict[str, float], int], None]
"""Takes figures and the epoch that they belong to."""
_GENTLER = 0.3
_READ_LOSS_EVERY = 25  # Steps. Reading it makes the host wait for a GPU.


class Trainer:
    """Trains `model` in place, and leaves it with the weights of its best epoch."""

    def __init__(
        self,
        model: Model,
        config: TrainConfig,
        hardware: Hardware,
        log: Log | None = None,
        checkpoints: Checkpoints | None = None,
        team: Team | None = None,
    ) -> None:
        self.model, self.config, self.hardware = model, config, hardware
        self._log, self._checkpoints, self._team = log, checkpoints, team or Team()
        self._at = Position()
        self._best: dict[str, Tensor] = {}
        self._unread: list[Tensor] = []

    @sharing_the_cores()
    def fit(self, train: Examples, valid: Examples) -> Position:
        train, valid = self.model.prepare(train, valid, self.config)
        self.model.to(self.hardware.device)
        self._stepper: Stepper
        if self._team.size > 1:
            self._stepper = SharedStepper(self.model, train, self.config, self.hardware, self._team)
        else:
            self._stepper = choose_stepper(self.model, train, self.config, self.hardware)
        self._resume()
        while not self._finished():
            started = time.perf_counter()
            self._train_epoch(train)
            self._end_epoch(valid, time.perf_counter() - started)
        if self._at.best_epoch != len(self._at.history):
            self.model.load_state_dict(self._best, strict=False)
        self._best = {}
        self.model.eval()
        with torch.no_grad():
            self.model.finish(train, valid, self.config)
        return self._at

    @sharing_the_cores()
    def learn_too(self, new: Examples, known: Examples) -> None:
        """After `fit`, one gentler pass over `new` rows, among as many `known` ones so that those are not forgotten."""
        rng = np.random.default_rng(self.config.seed)
        rows = new.joined(known.take(rng.permutation(len(known))[: len(new)]))
        batches = self.model.batches(rows, self.config, rng)
        stepper = choose_stepper(self.model.train(), rows, self.config, self.hardware)
        for step, batch in enumerate(batches):
            stepper.step(batch, _GENTLER * learning_rate(self.config, step, len(batches)), 1.0)
        self.model.eval()

    def _finished(self) -> bool:
        epochs = len(self._at.history)
        return epochs >= self.config.epochs or epochs - self._at.best_epoch >= (self.config.patience or math.inf)

    def _train_epoch(self, train: Examples) -> None:
        at, config, epoch = self._at, self.config, len(self._at.history)
        batches = self.model.batches(train, config, np.random.default_rng([config.seed, epoch]))
        steps, done = len(batches) * config.epochs, at.step - len(batches) * epoch
        self.model.train()
        label, hidden = f"epoch {epoch + 1}/{config.epochs}", None if self._log else True
        with tqdm(batches[done:], label, len(batches), initial=done, leave=False, delay=0.5, disable=hidden) as bar:
            for batch in bar:
                rate = learning_rate(config, at.step, steps)
                loss, units = self._stepper.step(batch, rate, at.step / max(steps - 1, 1))
                self._unread.append(loss)
                at.step += 1
                at.units += units
                if at.step % _READ_LOSS_EVERY == 0:
                    bar.set_postfix_str(f"loss {self._read_loss():.3f}", refresh=False)
                if self._checkpoints and self._checkpoints.due():
                    self._save(self._checkpoints)
        self._read_loss()  # A GPU may still be at work, and the epoch's time must count that.

    def _read_loss(self) -> float:
        """The epoch's mean loss so far. It adds step by step, so the sum is the same wherever a run was resumed."""
        for loss in torch.stack(self._unread).tolist() if self._unread else ():
            self._at.loss += loss
        self._unread.clear()
        return self._finite(self._at.loss / self._at.units)

    def _end_epoch(self, valid: Examples, seconds: float) -> None:
        at, epoch = self._at, len(self._at.history) + 1
        train_loss = self._read_loss()
        self.model.eval()
        self._team.share_buffers(self.model)
        with torch.no_grad(), self.hardware.autocast():
            figures = self.model.validate(valid, self.config)
        if self._team.size > 1:  # Unlike processors round differently, and all must stop at the same epoch.
            figures = json.loads(self._team.leaders_bytes(json.dumps(figures).encode()))
        self._finite(figures["loss"])
        record = {"train_loss": train_loss} | {f"valid_{name}": value for name, value in figures.items()}
        at.history.append({"epoch": epoch} | {name: round(value, 6) for name, value in record.items()})
        merit = self.model.merit(figures)
        if at.best_merit is None or merit >= at.best_merit:
            at.best_epoch, at.best_merit = epoch, merit
            if epoch < self.config.epochs:
                self._best = {name: tensor.clone() for name, tensor in self._learned().items()}
        if self._log:
            shown = {name: value for name, value in at.history[-1].items() if name != "epoch"}
            self._log(shown | {"epoch_seconds": seconds, "units_per_second": at.units / seconds}, epoch)
        at.loss, at.units = 0.0, 0

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            if self._checkpoints:
                self._checkpoints.discard()
            raise UserError(
                f"the loss became NaN or infinite by step {self._at.step}; no model is saved. Lower train.lr"
            )
        return loss

    def _learned(self) -> dict[str, Tensor]:
        """The model's state without its frozen weights, which can be most of a pretrained model."""
        frozen = {name for name, weight in self.model.named_parameters() if not weight.requires_grad}
        state = self.model.state_dict()
        return {name: state[name] for name in state if not (name in frozen and self.model.uses_autograd)}

    def _save(self, checkpoints: Checkpoints) -> None:
        self._read_loss()
        groups = {"model": self._learned(), "best": self._best, "stepper": self._stepper.state()}
        checkpoints.save(self._at, groups | {"random": random_state(self.hardware.device)})

    def _resume(self) -> None:
        if self._checkpoints and (saved := self._checkpoints.load()):
            self._at, groups = saved
            self.model.load_state_dict(groups["model"], strict=False)
            self._best = groups.get("best", {})
            self._stepper.restore(groups.get("stepper", {}))
            restore_random_state(groups["random"], self.hardware.device)
            print(f"Resuming from step {self._at.step}.", file=sys.stderr)
