"""What the training loop asks of a model. `Translator` and `Classifier` answer most of it for their kinds."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from textmill.config import Config
from textmill.models.base.hardware import Hardware
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples
from textmill.tasks.settings import TrainConfig

_FINAL_RATE = 0.02


class ModelConfig(Config):
    kind: str
    unstated: ClassVar[dict[str, Any]] = {}
    """Keys that were added later, with the values that stand for how a model that was saved without them was made."""


class Stepper(Protocol):
    """One way to fit a model, an update at a time."""

    def step(self, batch: Any, rate: float, progress: float, /) -> tuple[Tensor, int]:
        """Learn from one of the model's `batches`. Returns its summed loss, still on the device, and its units."""

    def state(self) -> dict[str, Tensor]:
        """All that a checkpoint needs beside the model's own state."""

    def restore(self, state: dict[str, Tensor]) -> None: ...


class Model(nn.Module):
    task: ClassVar[str]
    reads: ClassVar[tuple[str, ...]]
    """The values of `tokenize.kind` that it accepts. `textmill add` prefers the first."""
    uses_autograd: ClassVar[bool] = True
    """Several processes can share only such a training."""
    reads_images: ClassVar[bool] = False
    """Whether a row's numbers are pixels. `textmill add` then gives them one scale, and sets `model.shape`."""
    runtime: ClassVar[str] = "torch"
    """A quicker runtime that restates this model. It is used only if it gives the trained model's answers."""
    Config: ClassVar[type[ModelConfig]] = ModelConfig
    Training: ClassVar[type[TrainConfig]] = TrainConfig

    def __init__(self, config: Any, codec: Codec) -> None:
        super().__init__()
        self.config = config
        self.codec = codec

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def defaults(self, train: Examples) -> dict[str, Any]:
        """The `train` settings that suit this model on this data."""
        return {}

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        """Learn whatever needs no gradient, and return the splits as the other methods want them."""
        return train, valid

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch's batches, as the stepper takes them: by default row numbers. Every epoch has equally many."""
        raise NotImplementedError

    def loss(self, batch: Examples, config: Any, progress: float) -> Tensor:
        """The sum over the batch's `units`. `progress` runs from 0 to 1 over the whole training."""
        raise NotImplementedError

    def units(self, batch: Examples) -> int:
        """How many things the loss is summed over: rows, or target tokens."""
        return len(batch)

    def hidden_matrices(self) -> list[Tensor]:
        """The weights for Muon."""
        return []

    def stepper(self, train: Examples, config: Any, hardware: Hardware) -> Stepper | None:
        """The model's own way to update its weights. With none, it gets autograd and the usual optimizers."""
        return None

    def validate(self, valid: Examples, config: Any) -> dict[str, float]:
        """Figures on held-out rows, with `loss` among them."""
        raise NotImplementedError

    def merit(self, figures: dict[str, float]) -> float:
        """Of `validate`'s figures. The epoch with the highest merit is kept."""
        return -figures["loss"]

    def finish(self, train: Examples, valid: Examples, config: Any) -> None:
        """Last touches to the kept weights, such as calibration."""

    def extra_files(self) -> dict[str, bytes]:
        """What its bundle holds beside the weights and the codec, by file name."""
        return {}


def learning_rate(config: TrainConfig, step: int, steps: int) -> float:
    """A linear warm-up, then the schedule's fall to 2% at the last step."""
    warmup = int(config.warmup * steps)
    if step < warmup:
        return config.lr * (step + 1) / warmup
    done = (step - warmup) / max(steps - 1 - warmup, 1)
    left = {"linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2, "constant": 1.0}[config.schedule]
    return config.lr * (_FINAL_RATE + (1 - _FINAL_RATE) * left)
