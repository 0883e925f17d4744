"""Beam search, for any model that can score the next token."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from textmill.text.vocabulary import EOS, SOS

_BLOCK = 64


class Scorer(Protocol):
    tokens: Tensor | None
    """(sentences, columns): the token that each column stands for, if not its own number. `<eos>` is always its own."""

    def step(self, tokens: Tensor) -> Tensor:
        """Feed each beam's last token, (sentences, beams). Returns log-probabilities (sentences, beams, columns)."""

    def reorder(self, parents: Tensor) -> None: ...

    def keep(self, sentences: Tensor) -> None: ...


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    """Without `<eos>`."""
    score: float
    """The log-probability, divided by the length with `<eos>` to the power of the length penalty."""


def beam_search(scorer: Scorer, limits: Tensor, beams: int, penalty: float, top: int = 1) -> list[list[Hypothesis]]:
    """Each sentence's `top` best hypotheses, of at most `limits[sentence]` tokens with `<eos>`.

    A beam ends where `<eos>` is among its sentence's `beams` best continuations. A sentence is done when no live
    beam could beat its finished ones, even with certain tokens up to its limit; with one beam, at its first end.
    """
    count, device = len(limits), limits.device
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    sentences = torch.arange(count, device=device)
    scores = torch.full((count, beams), -torch.inf, device=device)
    scores[:, 0] = 0
    history = torch.full((count, beams, 1), SOS, device=device)
    to_beat = torch.full((count,), -torch.inf, device=device)
    for length in range(1, int(limits.max()) + 1):
        log_p = scorer.step(history[:, :, -1])
        endings = scores + log_p[:, :, EOS]
        log_p[:, :, EOS] = -torch.inf
        scores, parents, columns = _best_continuations(log_p, scores)
        last = limits <= length
        bar = torch.cat([scores, endings], 1).topk(beams).values[:, -1].masked_fill_(last, -torch.inf)
        normalized = endings / length**penalty
        ends = (endings >= bar[:, None]) & (normalized > to_beat[:, None])
        if ends.any():
            rows = ends.nonzero()[:, 0]
            found = zip(sentences[rows].tolist(), history[ends][:, 1:].tolist(), normalized[ends].tolist(), strict=True)
            bars = [_record(finished[sentence], Hypothesis(ids, score), top) for sentence, ids, score in found]
            to_beat.scatter_reduce_(0, rows, torch.tensor(bars, device=device), "amax")
        done = last | (scores[:, 0] / limits**penalty <= to_beat) | (ends[:, 0] if beams == 1 else False)
        if done.all():
            break
        scores.masked_fill_(done[:, None], -torch.inf)
        tokens = columns if scorer.tokens is None else scorer.tokens.gather(1, columns)
        history = torch.cat([history.gather(1, parents[..., None].expand_as(history)), tokens[..., None]], 2)
        scorer.reorder(parents)
        # Dropping sentences copies the scorer's state, so wait until that is worth it.
        if 4 * int(done.sum()) >= len(done):
            live = (~done).nonzero()[:, 0]
            sentences, scores, history, to_beat, limits = (
                t[live] for t in (sentences, scores, history, to_beat, limits)
            )
            scorer.keep(live)
    return finished


def _record(finished: list[Hypothesis], new: Hypothesis, top: int) -> float:
    """Keep the `top` best, and return the score that another must beat to join them."""
    finished.append(new)
    finished.sort(key=lambda hypothesis: -hypothesis.score)
    del finished[top:]
    return finished[-1].score if len(finished) == top else -torch.inf


def _best_continuations(log_p: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The scores, beams and columns of each sentence's best continuations, as many as it has beams.

    `topk` is slow and `amax` is quick, and the k best values lie in the k blocks with the best maxima.
    """
    count, beams, columns = log_p.shape
    if columns % _BLOCK:
        log_p = F.pad(log_p, (0, -columns % _BLOCK), value=-torch.inf)
    blocks = log_p.view(count, beams, -1, _BLOCK)
    per_beam = blocks.shape[2]
    chosen = (blocks.amax(3) + scores[..., None]).flatten(1).topk(beams).indices
    flat = (chosen + torch.arange(count, device=chosen.device)[:, None] * (beams * per_beam)).flatten()
    candidates = blocks.view(-1, _BLOCK).index_select(0, flat).view(count, beams, _BLOCK)
    best, at = (candidates + scores.gather(1, chosen // per_beam)[..., None]).flatten(1).topk(beams)
    block = chosen.gather(1, at // _BLOCK)
    return best, block // per_beam, (block % per_beam * _BLOCK + at % _BLOCK).clamp_max_(columns - 1)
