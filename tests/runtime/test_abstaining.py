import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textmill
from tests.classification.cases import CASES, fit, predictor, rows
from tests.training.store_bundles import STORED
from textmill.errors import UserError
from textmill.runtime.abstaining import Tradeoff, UnreachedPrecision
from textmill.training.saving import save_bundle


def doubtful(count, seed, shares=(1, 1, 1)):
    """Half of the texts show their class, and half say nothing of it."""
    texts, labels = rows("words", count, seed, shares)
    return [text if row % 2 else f"so {row % 7}" for row, text in enumerate(texts)], labels


@pytest.fixture(scope="module", params=["ngram", "textcnn"])
def saved(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_bundle(fit(*CASES[request.param], doubtful(400, 0), doubtful(300, 1)), folder)
    return folder


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0.4, 0.6, 0.9, 1.0]), st.booleans()), max_size=60), st.floats(0.05, 1))
def test_the_rows_above_a_cutoff_have_the_precision_whatever_their_order(cases, wanted):
    confidence, right = np.array([one for one, _ in cases], np.float32), np.array([one for _, one in cases], bool)
    cutoff = Tradeoff.of(confidence, right).cutoff(wanted)
    assert cutoff == Tradeoff.of(confidence[::-1], right[::-1]).cutoff(wanted)
    assert cutoff == math.inf or right[confidence >= cutoff].mean() > wanted


def test_a_few_right_rows_prove_little():
    few, many = (Tradeoff.of(np.full(count, 0.99), np.ones(count, bool)) for count in (42, 43))
    assert few.cutoff(0.95) == math.inf and many.cutoff(0.95) < 0.99 and many.cutoff(1) == math.inf


def test_the_precision_mostly_holds_on_new_rows():
    """With confidences spread evenly from a half to 1, the rows above `cutoff` have (1 + cutoff) / 2."""
    rng = np.random.default_rng(0)
    draws = rng.uniform(0.5, 1, (300, 1000))
    true = np.array([(1 + Tradeoff.of(one, rng.random(1000) < one).cutoff(0.9)) / 2 for one in draws])
    assert np.mean(true >= 0.9) > 0.85 and np.median(true) < 0.94


def test_unsure_answers_are_empty(saved):
    (texts, labels), careful, plain = doubtful(600, 2), textmill.load(saved, precision=0.9), textmill.load(saved)
    answers = careful.predict(texts)
    given = [answer == label for answer, label in zip(answers, labels, strict=True) if answer]
    assert 250 < len(given) < 400 and np.mean(given) >= 0.9
    for answer, one, full in zip(answers, careful.rank(texts, 2), plain.rank(texts, 2), strict=True):
        assert one == full if answer else (one.text, one.score, one.candidates) == ("", full.score, ())
    assert [bool(one.words) for one in careful.explain(texts[:20]) if not one.text].count(True) == 0
    assert textmill.load(saved, precision=0).predict(texts) == plain.predict(texts)


def test_a_precision_out_of_reach_gives_no_answer_and_says_so(saved):
    with pytest.warns(UnreachedPrecision, match="0.999 cannot be reached.* 300 validation rows support 0.98"):
        assert textmill.load(saved, precision=0.999).predict(["fizz jazz buzz"]) == [""]


def test_what_cannot_give_a_precision_is_refused(saved):
    for run, more, message in [
        ([saved, saved], {}, "an ensemble"),
        (saved, {"threshold": 0.5}, "remove threshold"),
        (saved, {"precision": 95}, "less than or equal to 1"),
        (STORED / "format-1/ngram", {}, "train it again"),
    ]:
        with pytest.raises(UserError, match=message):
            textmill.load(run, **{"precision": 0.9} | more)


@pytest.mark.parametrize("case", ["ngram", "char-mlp"])
def test_the_record_is_of_the_answers_that_are_served(case):
    """With class weights, and with a class that train lacks."""
    texts, labels = doubtful(200, 1, (6, 1))
    labels[:10], apart = ["new"] * 10, {"learn_valid": False} if case == "ngram" else {}
    model = fit(*CASES[case], doubtful(300, 0, (6, 1)), (texts, labels), class_weights="balanced", **apart)
    ranked = predictor(model).rank(texts)
    assert model.held_out.answered[-1] == 200
    assert model.held_out.right[-1] == sum(one.text == label for one, label in zip(ranked, labels, strict=True))
    assert model.held_out.confidence[-1] == pytest.approx(min(one.score for one in ranked), abs=1e-4)
