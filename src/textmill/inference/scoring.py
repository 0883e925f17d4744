"""One or several translators as the scorer that beam search drives."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from textmill.text.ragged import Ragged
from textmill.text.vocabulary import PAD, SOS, UNK

if TYPE_CHECKING:
    from textmill.translation.base.translator import Translator


class ModelScorer:
    """An ensemble's probability is the mean of its models'. `<unk>` is offered only if `unknown` is set."""

    def __init__(
        self, models: Sequence["Translator"], sources: Ragged, beams: int, unknown: bool, shortlist: bool = False
    ) -> None:
        self._decodings = [model.start(model.pad_source(sources), beams) for model in models]
        self._banned = slice(PAD if unknown else UNK, SOS + 1)
        self.tokens: Tensor | None = None
        self._projections: list[Any] = [model.logits for model in models]
        if shortlist and (lists := models[0].shortlist):
            rare = lists.rare_tokens(sources)
            self.tokens = torch.cat([lists.common.expand(len(rare), -1), rare], 1)
            self._projections = [model.projection(lists.common, rare) for model in models]

    def step(self, tokens: Tensor) -> Tensor:
        each = []
        for project, decoding in zip(self._projections, self._decodings, strict=True):
            logits = project(decoding.step(tokens))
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
        if self.tokens is not None:
            self.tokens = self.tokens[sentences]
            for projection in self._projections:
                projection.keep(sentences)
