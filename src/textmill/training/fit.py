"""Fitting a kind of model to data. Nothing here reads params or knows a path, so a fold or a trial can call it too."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from textmill.errors import UserError
from textmill.kernels.frozen import remembering_frozen
from textmill.models.base.hardware import Hardware, choose_hardware
from textmill.models.base.model import Model
from textmill.models.base.pretrained import PretrainedClassifier
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples
from textmill.serving.modules import build_model
from textmill.tasks.settings import PretrainedTraining, TrainConfig, parse_training
from textmill.training.checkpoint import Checkpoints, Position
from textmill.training.loop import Log, Trainer
from textmill.training.partner import fit_partner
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
    trainer = Trainer(model, config, hardware, *supervise(model, config, hardware))
    if isinstance(model, PretrainedClassifier) and isinstance(config, PretrainedTraining):
        end = _fit_pretrained(model, config, trainer, data)
    else:
        end = trainer.fit(data.train, data.valid)
    return Fitted(model, end.best_epoch, end.history)


def _fit_pretrained(model: PretrainedClassifier, config: PretrainedTraining, trainer: Trainer, data: Data) -> Position:
    """The partner's weight and the calibration are settled before either model learns the validation rows."""
    if model.config.ngram:
        model.partner = fit_partner(*data, config, learn_valid=False)
    with remembering_frozen(model.network):
        end = trainer.fit(data.train, data.valid)
        if config.learn_valid:
            trainer.learn_too(data.valid.take(model.codec.targets.learnable(data.valid.targets)), data.train)
    if model.partner and config.learn_valid:
        model.partner = fit_partner(*data, config, learn_valid=True)
    return end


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
    if codec.schema.task == "multilabel" and getattr(config, "class_weights", "none") != "none":
        raise UserError(
            f"{key}.train.class_weights: with several labels for a row, each label's threshold does this job; "
            "remove the key, and to give a label more often, lower it in evaluate.threshold"
        )
    return model, config
