"""Fitting a kind of model to data. Nothing here reads params or knows a path, so a fold or a trial can call it too."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from textmill.errors import UserError
from textmill.models.base.hardware import Hardware, choose_hardware
from textmill.models.base.model import Model
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples
from textmill.serving.modules import build_model
from textmill.tasks.settings import TrainConfig, parse_training
from textmill.training.checkpoint import Checkpoints
from textmill.training.loop import Log, Trainer
from textmill.training.team import Team


class Data(NamedTuple):
    codec: Codec
    train: Examples
    valid: Examples


class Supervision(NamedTuple):
    log: Log | None = None
    checkpoints: Checkpoints | None = None
    team: Team | None = None


class Fitted(NamedTuple):
    model: Model
    best_epoch: int
    history: list[dict[str, float]]
    """The figures of each epoch."""


def fit(
    kind: type[Model],
    settings: Mapping[str, Any],
    data: Data,
    supervise: Callable[[Model, TrainConfig, Hardware], Supervision] = lambda *plan: Supervision(),
    key: str = "run",
) -> Fitted:
    """`settings` holds a run's `model` and `train` maps. `supervise` is called once their defaults are settled."""
    model, config = set_up(kind, settings, data.codec, data.train, key)
    hardware = choose_hardware(config.device, config.precision)
    end = Trainer(model, config, hardware, *supervise(model, config, hardware)).fit(data.train, data.valid)
    return Fitted(model, end.best_epoch, end.history)


def set_up(
    kind: type[Model], settings: Mapping[str, Any], codec: Codec, train: Examples, key: str = "run"
) -> tuple[Model, TrainConfig]:
    """The model with its seeded initial weights, and the `train` settings that suit it on these rows."""
    torch.manual_seed(parse_training(kind.Training, settings.get("train"), f"{key}.train").seed)
    model = build_model(kind, settings["model"], codec, f"{key}.model")
    config = parse_training(kind.Training, settings.get("train"), f"{key}.train", model.defaults(train))
    if config.optimizer == "muon" and not model.hidden_matrices():
        raise UserError(
            f"{key}.train.optimizer: this kind has no matrices for muon; choose from adamw, adam, sgd, adagrad"
        )
    return model, config
