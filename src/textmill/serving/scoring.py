"""One or several translators as the scorer that beam search drives."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from textmill.models.base.projection import BLOCK
from textmill.models.base.translator import Translator
from textmill.runtime.beam_search import Continuations
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, UNK

_FEW_SCORES = 8192


class Ensemble:
    """Translators of one vocabulary, and a copy of their projections onto the tokens that they choose from.

    `<unk>` is among those only if `unknown` is set.
    """

    def __init__(self, models: Sequence[Translator], unknown: bool, shortlist: bool = False) -> None:
        self.models, self.device = models, models[0].device
        self.first_banned = PAD if unknown else UNK
        self.shortlist = models[0].shortlist if shortlist else None
        common = self.shortlist.common if self.shortlist else torch.cat([model.written() for model in models]).unique()
        self.projections = [model.projection(common) for model in models]


class ModelScorer:
    """An ensemble on one batch. Its probability is the mean of its models'."""

    def __init__(self, ensemble: Ensemble, sources: Ragged, beams: int) -> None:
        self._ensemble = ensemble
        self._banned_until = EOS + 1  # At the first step: no text translates to nothing.
        self._decodings = [model.start(model.pad_source(sources), beams) for model in ensemble.models]
        common = ensemble.projections[0].tokens.cpu().numpy()
        self._tokens = np.broadcast_to(common, (len(sources), len(common)))
        self._sentences = np.arange(len(sources))[:, None]
        self._own: list[tuple[Tensor, ...]] = [()] * len(ensemble.models)
        if ensemble.shortlist:
            rare = ensemble.shortlist.rare_tokens(sources)
            self._tokens = np.hstack([self._tokens, rare])
            self._own = [projection.own(self._tensor(rare)) for projection in ensemble.projections]

    def step(self, tokens: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, Continuations]:
        log_p = self.log_probabilities(tokens)
        endings = scores + log_p[:, :, EOS].cpu().numpy()
        log_p[:, :, EOS] = -torch.inf
        best, parents, columns = _best_continuations(log_p, scores)
        return endings, Continuations(best, parents, self.tokens(columns))

    def log_probabilities(self, tokens: np.ndarray) -> Tensor:
        """Feed each beam's last token. Returns (sentences, beams, columns), where `<eos>` has its own number."""
        fed, each = self._tensor(tokens), []
        for project, own, decoding in zip(self._ensemble.projections, self._own, self._decodings, strict=True):
            logits = project(decoding.step(fed), own)
            each.append(torch.log_softmax(logits, -1, out=logits))
        log_p = each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))
        log_p[:, :, self._ensemble.first_banned : self._banned_until] = -torch.inf
        self._banned_until = EOS
        return log_p

    def tokens(self, columns: np.ndarray) -> np.ndarray:
        """What these columns, (sentences, beams), stand for."""
        return self._tokens[self._sentences, columns]

    def reorder(self, parents: np.ndarray) -> None:
        for decoding in self._decodings:
            decoding.reorder(self._tensor(parents))

    def keep(self, sentences: np.ndarray) -> None:
        self._sentences, kept = self._sentences[sentences], self._tensor(sentences)
        self._own = [tuple(part.index_select(0, kept) for part in own) for own in self._own]
        for decoding in self._decodings:
            decoding.keep(kept)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._ensemble.device)


def _best_continuations(log_p: Tensor, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores, beams and columns of each sentence's best continuations, as many as it has beams."""
    _, beams, columns = log_p.shape
    so_far = torch.from_numpy(scores[..., None]).to(log_p.device)
    if columns % BLOCK or log_p.numel() <= _FEW_SCORES:
        best, at = (log_p + so_far).flatten(1).topk(beams)
    else:
        best, at = _best_by_blocks(log_p, so_far)
    parents, chosen = np.divmod(at.cpu().numpy(), columns)
    return best.cpu().numpy(), parents, chosen


def _best_by_blocks(log_p: Tensor, so_far: Tensor) -> tuple[Tensor, Tensor]:
    """The k best values lie in the k blocks with the best maxima."""
    count, beams, columns = log_p.shape
    blocks, per_beam = log_p.view(count, -1, BLOCK), columns // BLOCK
    chosen = (blocks.amax(2).view(count, beams, -1) + so_far).flatten(1).topk(beams).indices[..., None]
    candidates = blocks.gather(1, chosen.expand(-1, -1, BLOCK)) + so_far.gather(1, chosen // per_beam)
    best, at = candidates.flatten(1).topk(beams)
    return best, chosen[..., 0].gather(1, at // BLOCK) * BLOCK + at % BLOCK
