"""Small parts of translators, in their plain form. `textmill.kernels` has a faster twin of each."""

from collections.abc import Callable
from contextvars import ContextVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from textmill.runtime.codecs.vocabulary import PAD

GENERATOR: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)
"""What a thread draws from, if set. Threads would take turns at torch's own generator in no fixed order."""


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """`residual + dropout(x)`."""
        x = F.dropout(x, self.rate, self.training)
        return x if residual is None else residual + x


class Recurrence(nn.GRUCell):
    def forward(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        """x (steps, rows, inputs), state (rows, hidden). Returns the state after each step."""
        states = []
        for step in x:
            state = super().forward(step, state)
            states.append(state)
        return torch.stack(states)


def padding_mask(source: Tensor, dtype: torch.dtype) -> Tensor:
    """(rows, 1, keys) for ids (rows, keys). A mask is added to scores: 0 to attend, and minus infinity not to."""
    return torch.zeros_like(source, dtype=dtype).masked_fill_(source == PAD, -torch.inf)[:, None]


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor,
    scale: float,
    softmax: Callable[[Tensor], Tensor] = lambda scores: scores.softmax(-1),
) -> tuple[Tensor, Tensor]:
    """query (rows, queries, width), key and value (rows, keys, width). Returns the context and the weights."""
    weights = softmax(torch.baddbmm(mask, query, key.mT, alpha=scale))
    return torch.bmm(weights, value), weights


def compute_dtype(x: Tensor) -> torch.dtype:
    """The type in which autocast would multiply `x`."""
    return torch.get_autocast_dtype(x.device.type) if torch.is_autocast_enabled(x.device.type) else x.dtype
