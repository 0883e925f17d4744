"""The output projection onto only some of the vocabulary."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from textmill.models.base.parts import compute_dtype
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import PAD, SPECIALS

Product = Callable[[Tensor, Tensor, Tensor], Tensor]
"""`F.linear`, or a quicker twin."""
BLOCK = 64
"""`topk` and `argmax` are slow and `amax` is quick, so scores are searched by the maxima of blocks of this many."""
_UNWRITTEN = -20.0
"""The output bias that marks a token as never written. It is finite, since held-out targets may hold the token.

It survives training, because such a token is left out of the loss and biases never decay.
"""


def rule_out_unwritten(bias: Tensor, targets: Ragged) -> None:
    """Much of a joint vocabulary occurs only in sources, and projecting onto it would be work for nothing."""
    seen = np.zeros(len(bias), bool)
    seen[: len(SPECIALS)] = seen[targets.values] = True
    if seen.mean() <= 0.9:
        bias.data[torch.from_numpy(~seen)] = _UNWRITTEN


def is_written(bias: Tensor) -> Tensor:
    return bias != _UNWRITTEN


class Projection:
    """Onto the `common` tokens, filled up to whole blocks, and then onto each sentence's `own` if those are given."""

    def __init__(self, weight: Tensor, bias: Tensor, common: Tensor, product: Product) -> None:
        self._all, filling = (weight.detach(), bias.detach()), (0, -len(common) % BLOCK)
        self.tokens = F.pad(common, filling, value=PAD)
        self._product, dtype = product, compute_dtype(weight)
        self._weight = self._all[0].index_select(0, self.tokens).to(dtype)
        self._bias = F.pad(self._all[1][common], filling, value=-torch.inf).to(dtype)

    def own(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The weights and biases for each sentence's further tokens, (sentences, count), where `<pad>` is none."""
        weight, bias = self._all
        return F.embedding(tokens, weight), bias[tokens].masked_fill_(tokens == PAD, -torch.inf)[:, None]

    def __call__(self, hidden: Tensor, own: tuple[Tensor, ...] = ()) -> Tensor:
        """(sentences, beams, width) to (sentences, beams, columns)."""
        logits = self._product(hidden, self._weight, self._bias)
        return torch.cat([logits, torch.bmm(hidden, own[0].mT).add_(own[1])], -1) if own else logits

    def likeliest(self, hidden: Tensor) -> Tensor:
        """The best token for each of (rows, width)."""
        blocks = self(hidden).unflatten(1, (-1, BLOCK))
        best = blocks.amax(2).argmax(1)
        return self.tokens[best * BLOCK + blocks[torch.arange(len(best), device=best.device), best].argmax(1)]
