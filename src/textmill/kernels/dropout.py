"""Dropout that draws one random number a call. On the CPU, drawing one an element costs more than a layer."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from textmill.models.base.parts import GENERATOR, Dropout


class PooledDropout(Dropout):
    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if not (self.training and self.rate and x.is_cpu):
            return super().forward(x, residual)
        mask = _mask(x, self.rate)
        return x * mask if residual is None else torch.addcmul(residual, x, mask)


class PooledTorchDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and input.is_cpu):
            return super().forward(input)
        return input * _mask(input, self.p)


def _mask(x: Tensor, rate: float) -> Tensor:
    """A window at a random place in a long, fixed mask."""
    size = x.numel()
    pool = _pool(rate, x.dtype, 2 << max(size.bit_length(), 18))
    start = int(torch.randint(len(pool) - size, (), generator=GENERATOR.get()))
    return pool[start : start + size].view(x.shape)


@lru_cache(maxsize=8)
def _pool(rate: float, dtype: torch.dtype, size: int) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= rate
    return kept.to(dtype) / (1 - rate)
