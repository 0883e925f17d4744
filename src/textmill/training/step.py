"""One update of the weights."""

from typing import TYPE_CHECKING, Protocol

import numpy as np
from torch import Tensor

from textmill.text.ragged import Examples
from textmill.training.hardware import Hardware
from textmill.training.optimizers import Optimizers
from textmill.training.settings import TrainConfig

if TYPE_CHECKING:
    from textmill.training.model import Model


class Stepper(Protocol):
    def step(self, rows: np.ndarray, rate: float, progress: float) -> tuple[Tensor, int]:
        """Learn from these training rows. Returns their summed loss, still on the device, and its units."""

    def state(self) -> dict[str, Tensor]:
        """All that a checkpoint needs beside the model's own state."""

    def restore(self, state: dict[str, Tensor]) -> None: ...


class GradientStepper:
    def __init__(self, model: "Model", train: Examples, config: TrainConfig, hardware: Hardware) -> None:
        self._model, self._train, self._config, self._hardware = model, train, config, hardware
        self._optimizers = Optimizers(model, model.hidden_matrices(), config, hardware)

    def step(self, rows: np.ndarray, rate: float, progress: float) -> tuple[Tensor, int]:
        batch = self._train.take(rows)
        units = self._model.units(batch)
        loss = self._backward(batch, units, progress)
        self._optimizers.clip()
        self._optimizers.step(rate)
        return loss, units

    def _backward(self, batch: Examples, units: int, progress: float) -> Tensor:
        with self._hardware.autocast():
            loss = self._model.loss(batch, self._config, progress)
        (loss / units).backward()
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        return self._optimizers.state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self._optimizers.restore(state)
