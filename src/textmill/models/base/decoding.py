"""Running a translator a token at a time."""

from typing import Protocol

import torch
from torch import Tensor, nn


class Decoding(Protocol):
    """A batch of sentences, each with equally many beams, decoded a token at a time."""

    def step(self, tokens: Tensor) -> Tensor:
        """Feed each beam's last token, (sentences, beams). Returns (sentences, beams, width) for the projection."""

    def reorder(self, parents: Tensor) -> None:
        """Beam `k` of sentence `s` now continues that sentence's beam `parents[s, k]`."""

    def keep(self, sentences: Tensor) -> None:
        """Go on with only these sentences."""


class Uncached:
    """The decoding of any translator: each step runs `forward` on everything so far."""

    def __init__(self, model: nn.Module, source: Tensor, beams: int) -> None:
        self._model, self._source = model, source
        self._fed = source.new_empty(len(source), beams, 0)

    def step(self, tokens: Tensor) -> Tensor:
        self._fed = torch.cat([self._fed, tokens[..., None]], 2)
        hidden, _ = self._model(self._source.repeat_interleave(tokens.shape[1], 0), self._fed.flatten(0, 1))
        return hidden[:, -1].unflatten(0, tokens.shape)

    def reorder(self, parents: Tensor) -> None:
        self._fed = self._fed.gather(1, parents[..., None].expand_as(self._fed))

    def keep(self, sentences: Tensor) -> None:
        self._source, self._fed = self._source[sentences], self._fed[sentences]
