"""Beam search, for any model that can score the next token. Its books are small arrays, on which NumPy is quicker."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from textmill.models.base.projection import BLOCK
from textmill.runtime.codecs.vocabulary import EOS, SOS
from textmill.runtime.searching import Hypothesis

_FEW_SCORES = 8192


class Scorer(Protocol):
    def step(self, tokens: np.ndarray) -> Tensor:
        """Feed each beam's last token, (sentences, beams). Returns log-probabilities (sentences, beams, columns)."""

    def tokens(self, columns: np.ndarray) -> np.ndarray:
        """What these columns, (sentences, beams), stand for. The column of `<eos>` is always its own number."""

    def reorder(self, parents: np.ndarray) -> None: ...

    def keep(self, sentences: np.ndarray) -> None: ...


def beam_search(scorer: Scorer, limits: np.ndarray, beams: int, penalty: float, top: int = 1) -> list[list[Hypothesis]]:
    """Each sentence's `top` best hypotheses, of at most `limits[sentence]` tokens with `<eos>`.

    A beam ends where `<eos>` is among its sentence's `beams` best continuations. A sentence is done when no live
    beam could beat its finished ones, even with certain tokens up to its limit; with one beam, at its first end.
    """
    count = len(limits)
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    sentences, to_beat = np.arange(count), np.full(count, -np.inf)
    scores = np.full((count, beams), -np.inf, np.float32)
    scores[:, 0] = 0
    history = np.full((count, beams, 1), SOS)
    for length in range(1, limits.max() + 1):
        log_p = scorer.step(history[:, :, -1])
        at_end = log_p[:, :, EOS]
        endings = scores + at_end.cpu().numpy()
        at_end.fill_(-torch.inf)
        scores, parents, columns = _best_continuations(log_p, scores)
        last = limits <= length
        bar = np.where(last, -np.inf, np.sort(np.concatenate([scores, endings], 1))[:, beams])
        normalized = endings / length**penalty
        ends = (endings >= bar[:, None]) & (normalized > to_beat[:, None])
        for row, beam in zip(*ends.nonzero(), strict=True):
            found = Hypothesis(history[row, beam, 1:].tolist(), float(normalized[row, beam]))
            to_beat[row] = _record(finished[sentences[row]], found, top)
        done = last | (scores[:, 0] / limits**penalty <= to_beat) | (ends[:, 0] if beams == 1 else False)
        live = (~done).nonzero()[0]
        if not len(live):
            break
        scores[done] = -np.inf
        ancestors = history[np.arange(len(done))[:, None], parents]
        history = np.concatenate([ancestors, scorer.tokens(columns)[..., None]], 2)
        scorer.reorder(parents)
        # Dropping sentences copies the scorer's state, so wait until that is worth it.
        if 4 * len(live) <= 3 * len(done):
            sentences, scores, history, to_beat, limits = (
                part[live] for part in (sentences, scores, history, to_beat, limits)
            )
            scorer.keep(live)
    return finished


def _record(finished: list[Hypothesis], new: Hypothesis, top: int) -> float:
    """Keep the `top` best, and return the score that another must beat to join them."""
    finished.append(new)
    finished.sort(key=lambda hypothesis: -hypothesis.score)
    del finished[top:]
    return finished[-1].score if len(finished) == top else -np.inf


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
