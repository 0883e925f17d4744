"""One update of the weights on the CPU, with half of the batch and half of the cores for each of two threads."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from textmill.training.step import GradientStepper
from textmill.training.workers import map_on_cores

GENERATOR: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)
"""What a model must draw from. The halves would take turns at torch's own generator in no fixed order."""
_on_both: Callable[..., Iterable[Any]] = partial(map_on_cores, most=2)


class HalvedStepper(GradientStepper):
    """The calling thread does no arithmetic, since its idle team would then spin on the cores that the halves need."""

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
