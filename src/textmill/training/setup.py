"""From a run's settings and data to a model that is ready to train."""

from typing import Any

import torch

from textmill.config import as_map, parse
from textmill.errors import UserError
from textmill.text.codec import Codec
from textmill.text.ragged import Examples
from textmill.training.kinds import model_class, model_files
from textmill.training.model import Model
from textmill.training.settings import TrainConfig


def set_up(model: Any, train: Any, codec: Codec, examples: Examples, key: str = "run") -> tuple[Model, TrainConfig]:
    """Validate the `model` and `train` maps, and build the model with its seeded initial weights."""
    name = as_map(model, f"{key}.model").get("kind")
    kind = model_class(name, f"{key}.model.kind")
    if kind.task != codec.schema.task:
        choices = ", ".join(model_files(codec.schema.task))
        raise UserError(f"{key}.model.kind: the dataset is for {codec.schema.task}; choose from {choices}")
    if codec.tokenize.kind not in kind.reads:
        raise UserError(f"{key}.dataset: {name} reads {' or '.join(kind.reads)}, but this holds {codec.tokenize.kind}")
    given = as_map(train, f"{key}.train")
    given = {name: value for name, value in given.items() if value != "auto" or name not in kind.Training.model_fields}
    config = parse(kind.Config, model, f"{key}.model")
    torch.manual_seed(parse(kind.Training, given, f"{key}.train").seed)
    built = kind(config, codec)
    settings = parse(kind.Training, built.defaults(examples) | given, f"{key}.train")
    if settings.optimizer == "muon" and not built.hidden_matrices():
        raise UserError(
            f"{key}.train.optimizer: {name} has no matrices for muon; choose from adamw, adam, sgd, adagrad"
        )
    return built, settings
