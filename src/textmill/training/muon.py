"""Muon: momentum whose update is made orthogonal, for the matrices inside a network."""

import math

import torch
from torch import Tensor

_MOMENTUM = 0.95


class Muon:
    """`torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, for matrices of one shape.

    Small matrices cost mostly overhead, which stacking shares. The rate may be a tensor, as a CUDA graph needs,
    and `dtype` spares a processor without bfloat16 from emulating it.
    """

    def __init__(self, matrices: list[Tensor], decay: float, dtype: torch.dtype) -> None:
        self._matrices, self._decay, self._dtype = matrices, decay, dtype
        self.state = [matrices[0].new_zeros(len(matrices), *matrices[0].shape)]

    @torch.no_grad()
    def step(self, rate: float | Tensor) -> None:
        (momentum,) = self.state
        gradients = torch.stack([torch.zeros_like(m) if m.grad is None else m.grad for m in self._matrices])
        momentum.lerp_(gradients, 1 - _MOMENTUM)
        direction = orthogonalize(gradients.lerp_(momentum, _MOMENTUM), self._dtype)
        updates = gradients.copy_(direction).mul_(rate * 0.2 * math.sqrt(max(momentum.shape[1:])))
        torch._foreach_mul_(self._matrices, 1 - rate * self._decay)
        torch._foreach_sub_(self._matrices, list(updates))


def orthogonalize(stack: Tensor, dtype: torch.dtype) -> Tensor:
    """Five Newton-Schulz steps, which push every singular value of each (rows, columns) matrix towards 1."""
    tall = stack.shape[1] > stack.shape[2]
    x = (stack / torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True).clamp_min(1e-7)).to(dtype)
    for _ in range(5):
        gram = x.mT @ x if tall else x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.baddbmm(x, *((x, polynomial) if tall else (polynomial, x)), beta=3.4445)
    return x
