"""The `train` settings that every model shares, and those of each task."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from textmill.config import Config, as_map, parse


class TrainConfig(Config):
    """A key that is left out, or set to `auto`, takes the value in the model's `defaults` for the data at hand."""

    lr: float = Field(1e-3, gt=0)
    epochs: int = Field(10, ge=1)
    seed: int = Field(1, ge=0, lt=2**32)
    batch_size: int | None = Field(None, ge=1)
    """The most rows in a batch."""
    batch_tokens: int | None = Field(None, ge=1)
    """The most tokens in a batch, padding included."""
    optimizer: Literal["adamw", "adam", "muon", "sgd", "adagrad"] = "adamw"
    beta2: float = Field(0.999, ge=0, lt=1)
    weight_decay: float = Field(0.0, ge=0)
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    warmup: float = Field(0.05, ge=0, lt=1)
    """The share of all steps in which the rate rises from zero."""
    clip: float | None = Field(1.0, gt=0)
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    patience: int | None = Field(None, ge=1)
    """Stop after this many epochs without a better validation score."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    processes: int = Field(1, ge=1, le=256)
    """On each host; one for each GPU. They share every batch, so the batch settings keep their meaning."""
    hosts: int = Field(1, ge=1, le=256)
    coordinator: str = Field("127.0.0.1:29500", pattern=r"^\S+:\d{1,5}$")
    """Host 0's address and a free port, where several hosts meet."""


class ClassifierTraining(TrainConfig):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    class_weights: Literal["none", "balanced"] | dict[str, Annotated[float, Field(gt=0)]] = "none"
    """`balanced` gives every class the same total weight. In a map, a label that is left out weighs 1."""


class PretrainedTraining(ClassifierTraining):
    learn_valid: bool = True
    """After calibration, learn the validation rows too, in a short last pass."""


class TranslatorTraining(TrainConfig):
    rdrop: float = Field(0.0, ge=0)
    """R-Drop's weight. Above 0, each batch runs twice."""
    teacher_forcing: float = Field(1.0, ge=0, le=1)
    """How often the decoder is fed the reference token and not its own guess."""
    teacher_forcing_end: float | None = Field(None, ge=0, le=1)
    """The ratio moves linearly to this over the training."""
    cuda_graphs: bool = True

    def forcing_at(self, progress: float) -> float:
        end = self.teacher_forcing if self.teacher_forcing_end is None else self.teacher_forcing_end
        return self.teacher_forcing + (end - self.teacher_forcing) * progress


def parse_training(
    config: type[TrainConfig], values: object, key: str, defaults: Mapping[str, Any] = {}
) -> TrainConfig:
    """A run's `train` map, with `defaults` for the keys that are left out or set to `auto`."""
    given = as_map(values, key)
    chosen = {name: value for name, value in given.items() if value != "auto" or name not in config.model_fields}
    return parse(config, {**defaults, **chosen}, key)
