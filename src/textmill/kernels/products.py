"""Matrix products by the quickest route on the CPU.

PyTorch sends float32 products to MKL, which runs at under half speed on AMD processors. oneDNN, which PyTorch
also ships, is at full speed on every x86 processor.
"""

import platform
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.weak import WeakTensorKeyDictionary

from textmill.models.base.parts import compute_dtype

_OPERATORS = "_linear_pointwise", "_reorder_linear_weight", "_is_mkldnn_bf16_supported"  # Private, so any may go.
_ON_X86 = platform.machine().lower() in ("x86_64", "amd64")
_HAS_ONEDNN = _ON_X86 and all(hasattr(torch.ops.mkldnn, name) for name in _OPERATORS)
_HAS_BFLOAT16 = _HAS_ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported()
_SMALL = 1 << 22  # Multiplications. Below this, a call to oneDNN costs more than it saves.
_SMALL_PACKED = 1 << 19  # Likewise, with reading a weight counted as two rows' worth.
_PACKED = WeakTensorKeyDictionary()


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, with no gradient."""
    if torch.is_inference_mode_enabled() and not weight.requires_grad:
        if (x.numel() + 2 * x.shape[-1]) * weight.shape[0] < _SMALL_PACKED or not _is_onednn_float32(x):
            return F.linear(x, weight, bias)
        return torch.ops.mkldnn._linear_pointwise(x, _packed(weight), bias, "none", [], "")
    # In bfloat16 `F.linear` reaches oneDNN too, but adds the bias in a pass of its own.
    low_with_bias = bias is not None and x.is_cpu and x.dtype == weight.dtype == torch.bfloat16 and _HAS_BFLOAT16
    if low_with_bias or _suits_onednn(x, weight):
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def fixed_product(weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """`product` for many calls between which the weights stay the same, so that they are cast only once.

    No built-in kind calls it, but a user's copy of a format 1 translator does.
    """
    dtype = compute_dtype(weight)
    return partial(product, weight=weight.to(dtype), bias=None if bias is None else bias.to(dtype))


def _packed(weight: Tensor) -> Tensor:
    """In oneDNN's layout. Rearranging the weight on each call would be most of the work for a few rows."""
    version = 0 if weight.is_inference() else weight._version
    if (kept := _PACKED.get(weight)) is None or kept[0] != version:
        kept = _PACKED[weight] = version, torch.ops.mkldnn._reorder_linear_weight(weight)
    return kept[1]


def weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """`grad.T @ x`. oneDNN needs its left side contiguous, so the narrower one is transposed."""
    if not _suits_onednn(x, grad.T):
        return grad.T @ x
    return product(x.T, grad.T).T if x.shape[1] < grad.shape[1] else product(grad.T, x.T)


def sum_rows(x: Tensor) -> Tensor:
    """`x.sum(0)`, which would first copy bfloat16 to float32."""
    return x.sum(0) if x.dtype == torch.float32 else (x.new_ones(2, len(x)) @ x)[0]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`."""
    if torch.jit.is_tracing():  # ONNX knows none of oneDNN's operators.
        return F.linear(x, weight, bias)
    if not torch.is_grad_enabled():
        return product(x, weight, bias)
    return _Linear.apply(x, weight, bias) if _suits_onednn(x, weight) else F.linear(x, weight, bias)


class FastLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return x.numel() * weight.shape[0] >= _SMALL and _is_onednn_float32(x)


def _is_onednn_float32(x: Tensor) -> bool:
    return _HAS_ONEDNN and x.is_cpu and compute_dtype(x) == torch.float32


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        rows = grad.reshape(-1, grad.shape[-1]).contiguous()
        weight_grad = weight_gradient(rows, x.reshape(-1, x.shape[-1]).contiguous())
        return product(rows, weight.T).view(x.shape), weight_grad, rows.sum(0) if ctx.needs_input_grad[2] else None
