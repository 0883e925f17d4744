"""Muon: momentum whose update is made orthogonal, for the matrices inside a network."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, batched over the matrices of one shape.

    Small matrices cost mostly overhead, which stacking shares. The rate may be a tensor, as a CUDA graph needs,
    and `dtype` spares a processor without bfloat16 from emulating it.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float | Tensor, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                by_shape[matrix.shape].append(matrix)
            for shape, matrices in by_shape.items():
                gradients = torch.stack([matrix.grad for matrix in matrices])
                state = self.state[matrices[0]]
                if not state:
                    state["momentum"] = torch.zeros_like(gradients)
                state["momentum"].lerp_(gradients, 1 - group["momentum"])
                direction = orthogonalize(gradients.lerp_(state["momentum"], group["momentum"]), self._dtype)
                updates = gradients.copy_(direction).mul_(group["lr"] * 0.2 * math.sqrt(max(shape)))
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_sub_(matrices, list(updates))


def orthogonalize(stack: Tensor, dtype: torch.dtype) -> Tensor:
    """Five Newton-Schulz steps, which push every singular value of each (rows, columns) matrix towards 1."""
    tall = stack.shape[1] > stack.shape[2]
    x = (stack / torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True).clamp_min(1e-7)).to(dtype)
    for _ in range(5):
        gram = x.mT @ x if tall else x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.baddbmm(x, *((x, polynomial) if tall else (polynomial, x)), beta=3.4445)
    return x
