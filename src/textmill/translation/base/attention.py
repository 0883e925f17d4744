"""Attention for many short rows. A mask is added to the scores: 0 to attend, and minus infinity not to."""

import torch
from torch import Tensor

from textmill.text.vocabulary import PAD


def padding_mask(source: Tensor, dtype: torch.dtype) -> Tensor:
    """(rows, 1, keys) for ids (rows, keys)."""
    return torch.zeros_like(source, dtype=dtype).masked_fill_(source == PAD, -torch.inf)[:, None]


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """query (rows, queries, width), key and value (rows, keys, width). Returns the context and the weights."""
    weights = short_softmax(torch.baddbmm(mask, query, key.mT, alpha=scale))
    return torch.bmm(weights, value), weights


def short_softmax(scores: Tensor) -> Tensor:
    """`softmax(-1)`. PyTorch vectorizes along that axis, which a sentence is too short for; so put it first."""
    if scores.numel() < 4096 or scores.shape[-1] * scores.element_size() >= 64 or not scores.is_cpu:
        return scores.softmax(-1)
    return scores.movedim(-1, 0).contiguous().softmax(0).movedim(0, -1).contiguous()
