import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import textmill
from tests.toys import GRU, TRANSFORMER, dataset, number_pairs, trained, translator_of
from textmill.errors import UserError
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.vocabulary import EOS, SOS
from textmill.serving.modules import load_model
from textmill.serving.scoring import Ensemble, ModelScorer
from textmill.training.saving import save_bundle


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """`words` has seen names that occur once, so as `<unk>`."""
    folder, (sources, targets), rng = tmp_path_factory.mktemp("models"), number_pairs(200), random.Random(0)
    pairs = dataset(sources, targets, size=100)
    named = [[*sources], [*targets]]
    for row in range(0, 200, 2):
        at = rng.randint(0, 1)
        for side in named:
            side[row] = " ".join([f"Name{row}", side[row]][:: 1 - 2 * at])
    for name, model, data in [("a", TRANSFORMER, pairs), ("b", GRU, pairs), ("words", GRU, dataset(*named, "words"))]:
        save_bundle(trained(model, *data, epochs=15, lr=0.02, batch_tokens=150), folder / name)
    return folder


@pytest.mark.parametrize("name", ["a", "words"])
def test_odd_lines_stay_aligned_and_show_no_unknowns(models, name):
    texts = ["one", "", "two ☃ 猫", " \u2028 ", "<unk> \0", "three four"]
    outputs = textmill.load(models / name).predict(texts)
    assert [bool(output) for output in outputs] == [bool(text.strip()) for text in texts]
    assert (outputs[0], outputs[-1]) == ("Eins", "Drei Vier")
    assert not any(mark in outputs[2] for mark in ("<unk>", "⁇", "\ufffd"))


def test_an_unknown_word_is_copied_from_the_source(models):
    assert textmill.load(models / "words").predict(["Zanzibar two", "six Oslo"]) == ["Zanzibar Zwei", "Sechs Oslo"]


def test_a_translation_does_not_depend_on_its_neighbours(models):
    predictor, texts = textmill.load(models / "a"), number_pairs(25, seed=3, longest=12)[0]
    assert predictor.predict(texts) == [predictor.predict([text])[0] for text in texts]


def test_n_best_is_sorted_and_distinct(models):
    (prediction,) = textmill.load(models / "a", beam_size=2).rank(["one two"], top=4)
    scores = [candidate.score for candidate in prediction.candidates]
    assert scores == sorted(scores, reverse=True) and len({one.text for one in prediction.candidates}) == 4
    assert (prediction.text, prediction.score) == ("Eins Zwei", scores[0])


def test_a_long_text_is_translated_whole_and_says_so(models):
    predictor = textmill.load(models / "a")
    with pytest.warns(UserWarning, match="translated in parts"):
        (output,) = predictor.predict(["one two. " * 40])
    assert output.count("Eins") >= 40 and predictor.rank(["one " * 99])[0].too_long


@torch.no_grad()
def test_an_ensemble_averages_probabilities(models):
    predictor = textmill.load([models / "a", models / "b"])
    sources, (a, b) = predictor.codec.encode(["one two"]), [load_model(open_bundle(models / name)) for name in "ab"]
    first, second, both = (
        ModelScorer(Ensemble(m, False), sources, 1).log_probabilities(np.array([[SOS]])) for m in ([a], [b], [a, b])
    )
    torch.testing.assert_close(both[..., EOS:].exp(), (first.exp() + second.exp())[..., EOS:] / 2)
    assert predictor.predict(["one two"]) == ["Eins Zwei"]
    with pytest.raises(UserError, match="differ in their vocabulary"):
        textmill.load([models / "a", models / "words"])


def test_attention_has_a_row_for_each_output_token(models):
    attention = textmill.load(models / "words").attention("one two")
    assert (attention.source, attention.output) == (["<sos>", "one", "two", "<eos>"], ["Eins", "Zwei", "<eos>"])
    assert attention.weights.sum(1) == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(("texts", "message"), [("one", "a list"), ([None], "NoneType"), (["a" * 1_000_001], "limit")])
def test_bad_input_is_refused(models, texts, message):
    with pytest.raises(UserError, match=message):
        textmill.load(models / "a").predict(texts)


@pytest.mark.parametrize("name", ["a", "words"])
def test_text_with_nothing_known_comes_back_as_it_is(models, name):
    assert textmill.load(models / name).predict(["猫 😀", "two \ud800"])[0] == "猫 😀"


def test_a_table_is_read_by_its_rows(models):
    table, predict = pd.DataFrame({"id": [1, 2], "text": ["one", "six"]}), textmill.load(models / "a").predict
    for texts in table, table[["text"]], table["text"], iter(["one", "six"]), {"text": ["one", "six"]}:
        assert predict(texts) == ["Eins", "Sechs"]


def test_a_model_that_would_end_at_once_still_writes_something(models):
    model = load_model(open_bundle(models / "words"))
    model.output_bias[EOS] = 100
    eager = translator_of(model)
    assert [len(output.split()) for output in eager.predict(["one two", "three"])] == [1, 1]


def test_a_model_with_no_word_to_write_returns_the_text():
    codec, train = dataset(["one two", "two one"], ["a", "b"], "words")
    predictor = translator_of(trained(GRU | {"attention": "none"}, codec, train, epochs=1))
    assert predictor.predict(["one"]) == ["one"] and predictor.attention("one") is None


FORKING = """
import os, signal, torch
from tests.toys import GRU, dataset, number_pairs, translator_of, untrained

torch.set_num_threads(2)
model = untrained(GRU | {"encoder": 512, "decoder": 1024}, *dataset(*number_pairs(20)))
predictor = translator_of(model)
before = predictor.predict(["one"])
if not os.fork():
    signal.alarm(120)
    os._exit(predictor.predict(["one"]) != before)
assert os.wait()[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_large_translator_works_in_a_forked_child():
    subprocess.run([sys.executable, "-c", FORKING], check=True, cwd=Path(__file__).parents[2])
