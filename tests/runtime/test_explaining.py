import random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.classification.cases import CASES, LABELS, codec_for, fit, predictor, rows, trained
from textmill.errors import UserError
from textmill.runtime.explaining import MOST_EXPLAINED
from textmill.runtime.labelling import LabelPredictor, LabelSettings
from textmill.runtime.words import find_words


def explained(text, cues, asked=None):
    """By a model whose log odds are the sum of the cues that a text holds."""

    def probabilities(ids):
        texts = ["".join(codec.inputs.tokens[at] for at in ids[row]) for row in range(len(ids))]
        if asked is not None:
            asked.extend(texts)
        odds = np.exp([sum(weight for cue, weight in cues.items() if cue in one.lower()) for one in texts])
        return (np.column_stack([np.ones(len(odds)), odds]) / (1 + odds[:, None])).astype(np.float32)

    codec = codec_for("characters", [text], ["no", "yes"])
    model = LabelPredictor(codec, [SimpleNamespace(probabilities=probabilities)], LabelSettings())
    return [(one.text, round(one.weight, 2)) for one in model.explain([text])[0].words]


@pytest.mark.parametrize("case", ["ngram", "textcnn", "textcnn-words", "char-mlp"])
def test_removing_the_words_lowers_the_score_more_than_removing_others(case):
    model = predictor(fit(*CASES[case], rows("words", 400, noise=0.1), rows("words", 100, 1, noise=0.1)))
    texts, rng, drops = [text for text in rows("words", 150, 2)[0] if len({*text.split()}) > 4], random.Random(0), []
    for text, one in zip(texts, model.explain(texts), strict=True):
        named = [word.text for word in one.words[:2]]
        others = rng.sample(sorted({*text.split()} - {*named}), len(named))
        left = [" ".join(word for word in text.split() if word not in gone) for gone in (named, others)]
        drops.append(one.score - model.probabilities(left)[:, LABELS.index(one.text)])
    named, others = np.transpose(drops)
    assert named.mean() > others.mean() + 0.3 and np.mean(named > others) > 0.9


def test_an_explanation_holds_the_usual_prediction():
    model, texts = predictor(trained("ngram")), ["", "...", "so quick", *rows("words", 70, 3)[0]]
    found = model.explain(texts, 2)
    assert [(one.text, one.candidates) for one in found] == [(one.text, one.candidates) for one in model.rank(texts, 2)]
    assert [[word.text for word in one.words[:1]] for one in found[:3]] == [[], [], ["quick"]]
    assert found[-1].words == model.explain(texts[-1:])[0].words


@pytest.mark.parametrize(
    ("text", "cues", "words"),
    [
        ("Bad, bad and BAD; but cheap.", {"bad": 2, "cheap": -1}, [("Bad", 2)]),
        ("won't pay £5 😡", {"won't": 1, "£": 2, "😡": 3}, [("😡", 3), ("£", 2), ("won't", 1)]),
        ("hello, refund", {"hello": 0.1, "refund": 2}, [("refund", 2)]),
        ("sure and certain", {"sure": 30, "certain": 20}, [("sure", 30), ("certain", 20)]),
        ("这个手机的质量太差了，我要退货", {"太差": 2, "退货": 1}, [("太差", 2), ("退货", 1)]),
        ("อาหารไม่อร่อยเลย", {"ไม่": 1}, [("ไม่", 1)]),
        ("यह फ़िल्म बेकार है", {"बेकार": 1}, [("बेकार", 1)]),
        ("정말 최고의 영화", {"최고": 1}, [("최고의", 1)]),
        ("내가본것중에정말최고의영화였다", {"최고": 1}, [("최고", 1)]),
    ],
    ids=["repeats", "symbols", "weak", "certainty", "Chinese", "Thai", "Hindi", "Korean", "Korean with no spaces"],
)
def test_the_words_and_their_weights(text, cues, words):
    assert explained(text, cues) == words


def test_a_long_text_costs_a_bounded_number_of_predictions():
    words, asked = [f"{number:x}" for number in range(100_000)], []
    words[100], words[3000] = "urgent", "refund"
    assert explained(" ".join(words), {"refund": 2, "urgent": 1}, asked) == [("refund", 2), ("urgent", 1)]
    assert len(asked) <= 200 and max(map(len, asked)) <= MOST_EXPLAINED


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=40) | st.text("a'가好ไ่ 😡\u200d.", max_size=40))
def test_words_are_apart_and_hold_every_letter(text):
    places = [place for word in find_words(text) for place in range(word.start, word.end)]
    assert places == sorted(set(places)) and not any(text[place].isspace() for place in places)
    assert {place for place, character in enumerate(text) if character.isalpha()} <= set(places)


def test_a_model_of_numbers_refuses():
    with pytest.raises(UserError, match="reads numbers"):
        predictor(trained("mlp")).explain([])
