"""Beam search on a fake model, whose next token depends on the whole prefix."""

import zlib
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.runtime.beam_search import Continuations, beam_search
from textmill.runtime.codecs.vocabulary import EOS, SOS
from textmill.serving.scoring import _best_continuations

WORDS = (4, 5, 6)


def random_model(seed):
    def log_p(sentence, prefix):
        generator = torch.Generator().manual_seed(zlib.crc32(repr((seed, sentence, prefix)).encode()))
        return (2 * torch.randn(7, generator=generator)).index_fill(0, torch.arange(EOS), -torch.inf).log_softmax(0)

    return log_p


class Fake:
    def __init__(self, log_p, sentences, beams):
        self.log_p, self.steps, self.alive = log_p, 0, []
        self.rows = [(sentence, [()] * beams) for sentence in range(sentences)]

    def step(self, tokens, scores):
        self.steps += 1
        self.alive.append(int(np.isfinite(scores).sum()))
        self.rows = [
            (
                sentence,
                [() if self.steps == 1 else (*prefix, token) for prefix, token in zip(prefixes, fed, strict=True)],
            )
            for (sentence, prefixes), fed in zip(self.rows, tokens.tolist(), strict=True)
        ]
        assert self.steps > 1 or (tokens == SOS).all()
        log_p = torch.stack([torch.stack([self.log_p(s, prefix) for prefix in prefixes]) for s, prefixes in self.rows])
        endings = scores + log_p[:, :, EOS].numpy()
        log_p[:, :, EOS] = -torch.inf
        return endings, Continuations(*_best_continuations(log_p, scores))

    def reorder(self, parents):
        self.rows = [
            (s, [prefixes[i] for i in row]) for (s, prefixes), row in zip(self.rows, parents.tolist(), strict=True)
        ]

    def keep(self, sentences):
        self.rows = [self.rows[index] for index in sentences.tolist()]


def exhaustive(log_p, sentence, limit, penalty):
    scored = []
    for length in range(limit):
        for words in product(WORDS, repeat=length):
            total = sum(float(log_p(sentence, words[:at])[token]) for at, token in enumerate((*words, EOS)))
            scored.append((total / (length + 1) ** penalty, list(words)))
    return sorted(scored, reverse=True)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.6, 1, 2]), st.integers(1, 4))
def test_a_wide_beam_finds_what_exhaustive_search_does(seed, penalty, top):
    log_p, limits = random_model(seed), [4, 2, 3]
    with patch("textmill.runtime.beam_search._MARGIN", np.inf):  # In a random model, a beam far behind can still win.
        found = beam_search(Fake(log_p, 3, 36), np.array(limits), 36, penalty, top)
    for sentence, hypotheses in enumerate(found):
        scores, words = zip(*exhaustive(log_p, sentence, limits[sentence], penalty)[:top], strict=True)
        assert [one.tokens for one in hypotheses] == list(words)
        assert [one.score for one in hypotheses] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_one_beam_is_greedy(seed):
    log_p, prefix = random_model(seed), ()
    while len(prefix) < 7 and (token := int(log_p(0, prefix).argmax())) != EOS:
        prefix += (token,)
    assert beam_search(Fake(log_p, 1, 1), np.array([8]), 1, 1.0)[0][0].tokens == list(prefix)


@pytest.mark.parametrize("top", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_a_result_does_not_depend_on_the_other_sentences(seed, top):
    log_p, limits = random_model(seed), [9, 2, 6, 4, 9, 3]
    together = beam_search(Fake(log_p, 6, 2), np.array(limits), 2, 1.0, top)
    for sentence, limit in enumerate(limits):
        alone = Fake(lambda _, prefix, sentence=sentence: log_p(sentence, prefix), 1, 2)
        assert beam_search(alone, np.array([limit]), 2, 1.0, top) == [together[sentence]]


def test_it_goes_on_past_the_first_end_and_stops_when_none_can_win():
    def log_p(_, prefix):
        end, word = {0: (0.55, 0.45), 3: (0.999, 0.001)}.get(len(prefix), (0.001, 0.999))
        return torch.tensor([0, 0, 0, end, word, 0, 0]).log()

    scorer = Fake(log_p, 1, 2)
    assert beam_search(scorer, np.array([20]), 2, 1.0)[0][0].tokens == [4, 4, 4]
    assert scorer.steps == 4


@pytest.mark.parametrize(
    ("second", "top", "penalty", "alive"), [(0.1, 1, 1, 2), (0.01, 1, 1, 1), (0.01, 2, 1, 2), (0.01, 1, 2, 2)]
)
def test_a_beam_far_behind_is_given_up_unless_several_or_long_translations_are_wanted(second, top, penalty, alive):
    def log_p(_, prefix):
        return torch.tensor([0, 0, 0, 1, 0, 0, 0] if prefix else [0, 0, 0, 0, 1 - second, second, 0]).log()

    scorer = Fake(log_p, 1, 3)
    found = beam_search(scorer, np.array([9]), 3, penalty, top)[0]
    assert [one.tokens for one in found] == [[4], [5]][:top] and scorer.alive == [1, alive]


@pytest.mark.parametrize("columns", [7, 64, 1024])
def test_blockwise_top_k_is_top_k(columns):
    torch.manual_seed(0)
    log_p, scores = torch.randn(6, 5, columns), torch.randn(6, 5)
    best, parents, picked = _best_continuations(log_p, scores.numpy())
    plain = (log_p + scores[..., None]).flatten(1).topk(5)
    assert np.array_equal(best, plain.values) and np.array_equal(parents * columns + picked, plain.indices)
