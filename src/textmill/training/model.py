"""What the training loop asks of a model. `Translator` and `Classifier` answer most of it for their kinds."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from textmill.config import Config
from textmill.text.codec import Codec
from textmill.text.ragged import Examples
from textmill.training.hardware import Hardware
from textmill.training.settings import TrainConfig
from textmill.training.step import GradientStepper, Stepper


class ModelConfig(Config):
    kind: str


class Model(nn.Module):
    task: ClassVar[str]
    reads: ClassVar[tuple[str, ...]]
    """The values of `tokenize.kind` that it accepts."""
    uses_autograd: ClassVar[bool] = True
    """Several processes can share only such a training."""
    Config: ClassVar[type[ModelConfig]]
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

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> list[np.ndarray]:
        """One epoch's row numbers. Every epoch has equally many batches."""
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

    def stepper(self, train: Examples, config: Any, hardware: Hardware) -> Stepper:
        """Override this to update the weights by other means than autograd and the usual optimizers."""
        return GradientStepper(self, train, config, hardware)

    def validate(self, valid: Examples, config: Any) -> dict[str, float]:
        """Figures on held-out rows, with `loss` among them."""
        raise NotImplementedError

    def merit(self, figures: dict[str, float]) -> float:
        """Of `validate`'s figures. The epoch with the highest merit is kept."""
        return -figures["loss"]

    def finish(self, train: Examples, valid: Examples, config: Any) -> None:
        """Last touches to the kept weights, such as calibration."""
