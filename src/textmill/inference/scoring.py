"""One or several translators as the scorer that beam search drives."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from textmill.text.ragged import Ragged
from textmill.text.vocabulary import PAD, SOS, UNK

if TYPE_CHECKING:
    from textmill.translation.base.translator import Translator


class ModelScorer:
    """An ensemble's probability is the mean of its models'. `<unk>` is offered only if `unknown` is set."""

    def __init__(self, models: Sequence["Translator"], sources: Ragged, beams: int, unknown: bool) -> None:
        self._models = models
        self._decodings = [model.start(model.pad_source(sources), beams) for model in models]
        self._banned = slice(PAD if unknown else UNK, SOS + 1)
        self.tokens: Tensor | None = None

    def step(self, tokens: Tensor) -> Tensor:
        each = []
        for model, decoding in zip(self._models, self._decodings, strict=True):
            logits = model.logits(decoding.step(tokens))
            each.append(torch.log_softmax(logits, -1, out=logits))
        log_p = each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))
        log_p[:, :, self._banned] = -torch.inf
        return log_p

    def reorder(self, parents: Tensor) -> None:
        for decoding in self._decodings:
            decoding.reorder(parents)

    def keep(self, sentences: Tensor) -> None:
        for decoding in self._decodings:
            decoding.keep(sentences)
