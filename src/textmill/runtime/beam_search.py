"""Beam search, for any model that can score the next token."""

from typing import NamedTuple, Protocol

import numpy as np

from textmill.runtime.codecs.vocabulary import SOS
from textmill.runtime.searching import Hypothesis

_MARGIN = 3.0
"""In log-probability. A beam this far behind its sentence's best one hardly ever wins."""
_HORIZON = 3
"""Nor does one that would lose to a finished translation even if this many more tokens were certain."""
_HIGHEST_PENALTY = 1.3
"""With a higher length penalty, such beams do win."""


class Continuations(NamedTuple):
    """Each sentence's best longer beams, best first. All three have the shape (sentences, beams)."""

    scores: np.ndarray
    parents: np.ndarray
    tokens: np.ndarray


class Scorer(Protocol):
    def step(self, tokens: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, Continuations]:
        """Feed each beam's last token, (sentences, beams). A beam whose score is `-inf` is given up, and needs no work.

        Returns each beam's score if `<eos>` comes next, and the best continuations with any other token.
        """

    def reorder(self, parents: np.ndarray) -> None: ...

    def keep(self, sentences: np.ndarray) -> None: ...


def beam_search(scorer: Scorer, limits: np.ndarray, beams: int, penalty: float, top: int = 1) -> list[list[Hypothesis]]:
    """Each sentence's `top` best hypotheses, of at most `limits[sentence]` tokens with `<eos>`.

    A beam ends where `<eos>` is among its sentence's `beams` best continuations. It is given up when it could not beat
    the finished ones even with certain tokens up to its limit, and sooner if only the best translation is wanted.
    A search with one beam is done at its first end.
    """
    count, shortest, longest = len(limits), int(limits.min()), int(limits.max())
    margin, horizon = (_MARGIN, _HORIZON) if top == 1 and penalty <= _HIGHEST_PENALTY else (np.inf, longest)
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    sentences, to_beat = np.arange(count), np.full(count, -np.inf)
    scores = np.full((count, beams), -np.inf, np.float32)
    scores[:, 0] = 0
    history, may_end = np.full((count, beams, 1), SOS), False
    for length in range(1, longest + 1):
        endings, (scores, parents, tokens) = scorer.step(history[:, :, -1], scores)
        floor = scores[:, 0] - margin
        may_end = may_end or length >= shortest or bool((endings >= scores[:, -1:]).any())
        if may_end:  # The early steps skip this, which is much of the work if there is only one sentence.
            last = limits <= length
            bar = np.where(last, -np.inf, np.sort(np.concatenate([scores, endings], 1))[:, beams])
            normalized = endings / length**penalty
            ends = (endings >= bar[:, None]) & (normalized > to_beat[:, None])
            for row, beam in zip(*ends.nonzero(), strict=True):
                found = Hypothesis(history[row, beam, 1:].tolist(), float(normalized[row, beam]))
                to_beat[row] = _record(finished[sentences[row]], found, top)
            floor = np.maximum(floor, to_beat * np.minimum(limits, length + horizon) ** penalty)
            floor[last | ends[:, 0] if beams == 1 else last] = np.inf
        scores[scores <= floor[:, None]] = -np.inf
        live = (scores[:, 0] > -np.inf).nonzero()[0]
        if not len(live):
            break
        ancestors = history[np.arange(len(scores))[:, None], parents]
        history = np.concatenate([ancestors, tokens[..., None]], 2)
        scorer.reorder(parents)
        # Dropping sentences copies the scorer's state, so wait until that is worth it.
        if 4 * len(live) <= 3 * len(scores):
            sentences, limits, to_beat = sentences[live], limits[live], to_beat[live]
            scores, history = scores[live], history[live]
            scorer.keep(live)
    return finished


def _record(finished: list[Hypothesis], new: Hypothesis, top: int) -> float:
    """Keep the `top` best, and return the score that another must beat to join them."""
    finished.append(new)
    finished.sort(key=lambda hypothesis: -hypothesis.score)
    del finished[top:]
    return finished[-1].score if len(finished) == top else -np.inf
