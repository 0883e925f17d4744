"""One update of the weights."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from textmill.kernels.workers import map_on_cores
from textmill.models.base.hardware import Hardware
from textmill.models.base.model import Model
from textmill.models.base.parts import GENERATOR
from textmill.runtime.codecs.ragged import Examples
from textmill.tasks.settings import TrainConfig
from textmill.training.optimizers import Optimizers

_on_both: Callable[..., Iterable[Any]] = partial(map_on_cores, most=2)


class GradientStepper:
    def __init__(self, model: Model, train: Examples, config: TrainConfig, hardware: Hardware) -> None:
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


class HalvedStepper(GradientStepper):
    """On the CPU, with half of the batch and half of the cores for each of two threads.

    The model must keep no running statistics, and draw only from `GENERATOR`.
    The calling thread does no arithmetic, since its idle team would then spin on the cores that the halves need.
    """

    def step(self, rows: np.ndarray, rate: float, progress: float) -> tuple[Tensor, int]:
        units = self._model.units(self._train.take(rows))
        halves = np.array_split(rows, min(2, len(rows)))
        seeds = torch.randint(2**31, (2,)).tolist()
        results = list(
            _on_both(lambda i: self._loss_and_gradients(halves[i], seeds[i], units, progress), range(len(halves)))
        )
        (loss,) = _on_both(self._add_up, [results])
        self._optimizers.step(rate, _on_both)
        return loss, units

    def _loss_and_gradients(self, rows: np.ndarray, seed: int, units: int, progress: float) -> list[Tensor]:
        before = GENERATOR.set(torch.Generator().manual_seed(seed))
        with self._hardware.autocast():
            loss = self._model.loss(self._train.take(rows), self._config, progress)
        GENERATOR.reset(before)
        gradients = torch.autograd.grad(loss / units, self._optimizers.parameters, materialize_grads=True)
        return [loss.detach(), *(gradient.contiguous() for gradient in gradients)]

    def _add_up(self, results: list[list[Tensor]]) -> Tensor:
        for other in results[1:]:
            torch._foreach_add_(results[0], other)
        loss, *gradients = results[0]
        for parameter, gradient in zip(self._optimizers.parameters, gradients, strict=True):
            parameter.grad = gradient
        self._optimizers.clip()
        return loss
