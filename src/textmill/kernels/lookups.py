"""Quicker ways to the logits of `char-mlp` and `textcnn`, which multiply no padding and no token twice."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import PAD

_MOST_LOOKED_UP = 64_000_000  # Numbers, of 4 bytes each.


def bagged_logits(model: Any, inputs: Ragged) -> Tensor:
    """`CharMlp.forward` with no padding at all."""
    ids, offsets = (torch.tensor(part, device=model.device).long() for part in (inputs.values, inputs.offsets[:-1]))
    return model.head(functional.embedding_bag(ids, model.embedding.weight, offsets, mode="mean"))


def looked_up_logits(model: Any, inputs: Ragged) -> Tensor:
    """`TextCnn.forward`, with each different token of the batch dropped out and multiplied by the filters only once."""
    config, device, margin = model.config, model.device, max(model.config.widths) - 1
    ids = functional.pad(torch.from_numpy(inputs.padded(PAD)), (margin, margin), value=PAD)
    tokens, places = (part.to(device) for part in ids.unique(return_inverse=True))
    tokens = functional.pad(tokens, (0, -len(tokens) % 64), value=PAD)  # Each new shape compiles a new kernel.
    embedded = functional.dropout(model.embedding(tokens), config.embedding_dropout, model.training)
    lengths, pooled = torch.from_numpy(inputs.lengths).to(device), []
    for size, kernel in zip(config.widths, model.kernels, strict=True):
        taps = functional.linear(embedded, kernel).view(-1, config.filters)  # A row for each token and tap.
        spare = margin + 1 - size
        windows = _windows(places[:, spare : places.shape[1] - spare], lengths, size)
        pooled.append(_best_windows(taps, windows * size + torch.arange(size, device=device)))
    return model.head(torch.cat(pooled, 1))


def tabled_logits(model: Any, ids: Tensor) -> Tensor:
    """`TextCnn.forward` for an ONNX graph, whose runtime multiplies the whole vocabulary once, when it loads."""
    config, table = model.config, model.embedding.weight
    if len(table) * sum(config.widths) * config.filters > _MOST_LOOKED_UP:
        return model(ids)
    lengths, pooled = (ids != PAD).sum(1), []
    for size, kernel in zip(config.widths, model.kernels, strict=True):
        windows = _windows(functional.pad(ids, (size - 1, size - 1), value=PAD), lengths, size)
        taps = enumerate(kernel.view(size, config.filters, -1))
        scores = [functional.embedding(windows[:, :, at], table @ tap.T) for at, tap in taps]
        pooled.append(sum(scores[1:], scores[0]).amax(1))
    return model.head(torch.cat(pooled, 1))


def _windows(padded: Tensor, lengths: Tensor, size: int) -> Tensor:
    """(rows, windows, size). One past the text's end becomes a copy of the first, and so cannot change a maximum."""
    count = padded.shape[1] - size + 1
    windows = torch.stack([padded[:, at : at + count] for at in range(size)], 2)
    touching = torch.arange(count, device=padded.device) < (lengths + (size - 1))[:, None]
    return torch.where(touching[..., None], windows, windows[:, :1])


def _best_windows(taps: Tensor, windows: Tensor) -> Tensor:
    """(rows, filters): each filter's highest score, where a window scores the sum of the rows of `taps` that it names.

    `windows` is (rows, windows, width). Only the winners have a gradient, so autograd sees only those, added again.
    """
    rows, count, width = windows.shape
    scores = functional.embedding_bag(windows.reshape(-1, width), taps.detach(), mode="sum").view(rows, 1, count, -1)
    best, winners = functional.max_pool2d(scores.permute(0, 3, 1, 2), (1, count), return_indices=True)
    if not taps.requires_grad:
        return best.flatten(1)
    named = windows.transpose(1, 2).gather(2, winners.flatten(1)[:, None].expand(-1, width, -1))
    return taps.gather(0, named.flatten(0, 1)).view(rows, width, -1).sum(1)
