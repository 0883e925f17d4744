"""Steps that leave no mark, so that a fast way to take them can be tried before a training relies on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from textmill.models.base.model import Model, Stepper
from textmill.training.checkpoint import random_state, restore_random_state

_LOSS_TOLERANCE = 0.02
_MOVE_TOLERANCE = 0.5
"""Of the length of the weights' move. It is wide because Adam and Muon blow up the rounding of tiny gradients."""
Step = Callable[[np.ndarray, float, float], tuple[Tensor, int]]


class Walk(NamedTuple):
    """What a few steps did."""

    losses: Tensor
    move: Tensor
    """The change of all the weights, as one vector."""

    def is_like(self, other: Walk) -> bool:
        apart = (self.move - other.move).norm() / other.move.norm()
        return torch.allclose(self.losses, other.losses, rtol=_LOSS_TOLERANCE) and bool(apart <= _MOVE_TOLERANCE)


@contextmanager
def rehearsing(model: Model, stepper: Stepper) -> Iterator[None]:
    """Afterwards the weights and the random state are as they were, and the stepper is as new."""
    weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    random, was_training = random_state(model.device), model.training
    try:
        yield
    finally:
        model.load_state_dict(weights)
        model.train(was_training).zero_grad()
        restore_random_state(random, model.device)
        for tensor in stepper.state().values():
            tensor.zero_()


def walk(model: Model, stepper: Stepper, step: Step, batches: Sequence[np.ndarray], rate: float, dropout: bool) -> Walk:
    with rehearsing(model.train(), stepper):
        before = parameters_to_vector(model.train(dropout).parameters()).detach()
        losses = torch.stack([step(rows, rate, 0.0)[0] for rows in batches])
        return Walk(losses, parameters_to_vector(model.parameters()).detach() - before)
