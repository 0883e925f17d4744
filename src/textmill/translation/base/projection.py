"""The output projection onto some of the vocabulary, as decoding needs it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from textmill.text.vocabulary import PAD
from textmill.translation.base.products import fixed_product

BLOCK = 64
"""Maxima are found in blocks of so many columns first, so the columns are filled up to whole blocks."""


class Projection:
    """Onto the `common` tokens, and then onto each sentence's own if `own` is given."""

    def __init__(self, weight: Tensor, bias: Tensor, common: Tensor) -> None:
        self._all, filling = (weight.detach(), bias.detach()), (0, -len(common) % BLOCK)
        self.tokens = F.pad(common, filling, value=PAD)
        self._common = fixed_product(
            self._all[0].index_select(0, self.tokens), F.pad(self._all[1][common], filling, value=-torch.inf)
        )

    def own(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The weights and biases for each sentence's further tokens, (sentences, count), where `<pad>` is none."""
        weight, bias = self._all
        return F.embedding(tokens, weight), bias[tokens].masked_fill_(tokens == PAD, -torch.inf)[:, None]

    def __call__(self, hidden: Tensor, own: tuple[Tensor, ...] = ()) -> Tensor:
        """(sentences, beams, width) to (sentences, beams, columns)."""
        logits = self._common(hidden)
        return torch.cat([logits, torch.bmm(hidden, own[0].mT).add_(own[1])], -1) if own else logits

    def likeliest(self, hidden: Tensor) -> Tensor:
        """The best token for each of (rows, width). `argmax` is slow, and `amax` is quick."""
        blocks = self(hidden).unflatten(1, (-1, BLOCK))
        best = blocks.amax(2).argmax(1)
        return self.tokens[best * BLOCK + blocks[torch.arange(len(best), device=best.device), best].argmax(1)]
