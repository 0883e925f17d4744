import numpy as np
import pytest
import torch

from tests.toys import GRU, dataset, planned, translator_of
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS
from textmill.serving.scoring import Ensemble, ModelScorer


@pytest.fixture(scope="module")
def model():
    """Untrained, but with a shortlist for 3,000 words that each have one translation."""
    rows = np.random.default_rng(0).permutation(np.arange(12_000) % 3000).reshape(-1, 4)
    codec, train = dataset(*([" ".join(f"{side}{n}" for n in row) for row in rows] for side in "st"), "words")
    built, config = planned(GRU, {}, codec, train)
    built.prepare(train, train, config)
    return built.eval().requires_grad_(False)


def test_it_holds_each_words_translation_once_and_scores_it_as_the_whole_vocabulary_does(model):
    sources, start = model.codec.encode(["s2999 s7 s2500", "s2888"]), np.full((2, 1), SOS)
    short, whole = (ModelScorer(Ensemble([model], True, shortlist), sources, 1) for shortlist in (True, False))
    fast = short.log_probabilities(start)[:, 0]
    tokens = short.tokens(np.arange(fast.shape[1]))
    listed = [[token for token in row if token != PAD] for row in tokens.tolist()]
    assert {model.codec.targets.ids[word] for word in ("t2999", "t7", "t2500")} <= set(listed[0])
    assert all(len(set(row)) == len(row) < 700 for row in listed) and tokens[0, EOS] == EOS
    plain = whole.log_probabilities(start)[:, 0].gather(1, torch.from_numpy(tokens))
    torch.testing.assert_close(fast - fast[:, EOS + 1, None], plain - plain[:, EOS + 1, None])


def test_a_translation_does_not_depend_on_its_batch_or_its_worker(model, monkeypatch):
    predictor = translator_of(model, shortlist=True, beam_size=2)
    texts, threads = [" ".join(f"s{97 * n + k}" for k in range(1 + n % 5)) for n in range(12)], torch.get_num_threads()
    alone = [predictor.predict([text])[0] for text in texts]
    monkeypatch.setattr("textmill.serving.with_torch._CPU_TOKENS", 80)
    torch.set_num_threads(2)
    try:
        assert predictor.predict(texts) == alone and torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
