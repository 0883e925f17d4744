"""The token loss, by the quickest route on each device."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from textmill.kernels.products import product, sum_rows, weight_gradient
from textmill.models.base.loss import loss_of_logits
from textmill.models.base.parts import compute_dtype
from textmill.runtime.codecs.vocabulary import PAD

_ROWS = 64  # Blocks are multiples of this: oneDNN compiles a kernel for each shape that it meets.
_BLOCK_LOGITS = 1 << 22
_CACHED_LOGITS = 1 << 18


def fused_token_loss(
    hidden: Tensor, weight: Tensor, bias: Tensor, target: Tensor, smoothing: float = 0.0, rdrop: float = 0.0
) -> Tensor:
    """`plain_token_loss`, but only real tokens are projected, and their logits turn into their gradient in place."""
    if not target.is_cpu:
        return loss_of_logits(_aligned_logits(hidden, weight, bias), target, smoothing, rdrop)
    real = (target != PAD).flatten().nonzero()[:, 0]
    copies = hidden.reshape(-1, target.numel(), hidden.shape[-1]).index_select(1, real).to(compute_dtype(hidden))
    with torch.autocast(hidden.device.type, enabled=False):
        return _FusedLoss.apply(copies, weight, bias, target.flatten()[real], smoothing, rdrop)


def _aligned_logits(hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A GPU multiplies at full speed only if the vocabulary's size is a round number."""
    filling = -len(weight) % _ROWS
    return F.linear(hidden, F.pad(weight, (0, 0, 0, filling)), F.pad(bias, (0, filling)))[..., : len(weight)]


class _FusedLoss(torch.autograd.Function):
    """The logits' gradient is softmax - (1 - smoothing) * one-hot - smoothing / vocabulary.

    Only the first two terms need a pass over the logits. The third is a constant, so its products are sums.
    """

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, target: Tensor, smoothing: float, rdrop: float
    ) -> Tensor:
        copies, tokens, width = hidden.shape
        low_weight, low_bias = weight.to(hidden.dtype), bias.to(hidden.dtype)
        mean_weight, uniform = weight.mean(0), smoothing / len(weight)
        total_hidden = hidden.sum((0, 1), dtype=torch.float32)
        weight_grad = (-uniform * total_hidden).repeat(len(weight), 1)
        bias_grad = torch.full_like(bias, -uniform * copies * tokens)
        loss = -smoothing * (total_hidden @ mean_weight + copies * tokens * bias.mean())
        size = max(1, _BLOCK_LOGITS // (copies * len(weight) * _ROWS)) * _ROWS
        hidden_grads = []
        for block, wanted in zip(
            F.pad(hidden, (0, 0, 0, -tokens % _ROWS)).split(size, 1), target.split(size), strict=True
        ):
            x = block.reshape(-1, width)
            grad = product(x, low_weight, low_bias)
            by_copy = grad.view(copies, -1, len(weight))
            real, at = by_copy[:, : len(wanted)], (slice(None), torch.arange(len(wanted)), wanted)
            logit = real[at].float()
            if rdrop:
                p, divergence = _softmax_with_rdrop(real, wanted[:, None], 2 * rdrop)
                loss += 2 * rdrop * divergence
            else:
                torch.softmax(grad, 1, out=grad)
                p = real[at]
            loss += (smoothing * logit - p.float().clamp_min(1e-37).log()).sum()
            real[at] -= 1 - smoothing
            by_copy[:, len(wanted) :] = 0
            hidden_grads.append(product(grad, low_weight.T).view(copies, -1, width))
            weight_grad += weight_gradient(grad, x)
            bias_grad += sum_rows(grad)
        hidden_grad = torch.cat(hidden_grads, 1)[:, :tokens].sub_(smoothing * mean_weight)
        ctx.save_for_backward(hidden_grad, weight_grad, bias_grad)
        return loss / copies

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        scale = float(grad) / len(ctx.saved_tensors[0])
        return *(saved * scale for saved in ctx.saved_tensors), None, None, None


def _softmax_with_rdrop(logits: Tensor, wanted: Tensor, strength: float) -> tuple[Tensor, Tensor]:
    """Overwrite (2, tokens, vocabulary) logits with their softmax plus `strength` times the divergence's gradient.

    Returns the wanted tokens' probabilities and the divergence, which is the sum of (p - q) * (logits' gap).
    """
    size = max(1, _CACHED_LOGITS // logits.shape[2])
    picked, divergence = [], []
    for p, q, index in zip(logits[0].split(size), logits[1].split(size), wanted.split(size), strict=True):
        gap = p - q
        torch.softmax(p, 1, out=p)
        torch.softmax(q, 1, out=q)
        picked.append(torch.stack([p.gather(1, index), q.gather(1, index)]))
        p_gap, q_gap = p * gap, q * gap
        p_mean, q_mean = p_gap.sum(1, keepdim=True), q_gap.sum(1, keepdim=True)
        divergence.append(p_mean - q_mean)
        torch.sub(p, q, out=gap)
        p.add_(p_gap.addcmul_(p, p_mean, value=-1).add_(gap), alpha=strength)
        q.sub_(q_gap.addcmul_(q, q_mean, value=-1).add_(gap), alpha=strength)
    return torch.cat(picked, 1)[..., 0], torch.cat(divergence).sum(dtype=torch.float32)
