"""The runtimes that restate a model, against that model."""

import json
import os
import pickle
import random
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import textmill
from tests.classification import cases
from tests.toys import TRANSFORMER, dataset, number_pairs, scrambled, trained, translator_of
from textmill.errors import UserError
from textmill.files import read_json, write_json
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS, UNK
from textmill.runtime.ngram import scoring
from textmill.serving.modules import load_model
from textmill.training.saving import save_bundle

TEXTS = ["one", "six two", "three four five", "two two one"]
every_vocabulary = pytest.mark.parametrize("tokens", ["subwords", "words", "characters"])
SCRIPT = """
import json, os, signal, sys, textmill

predictor, texts = textmill.load(sys.argv[1]), sys.argv[2:]
answers = predictor.predict(texts)
if hasattr(os, "fork"):
    if not os.fork():
        signal.alarm(120)
        os._exit(predictor.predict(texts) != answers)
    assert os.wait()[1] == 0
print(json.dumps([answers, "torch" in sys.modules]))
"""


def with_names(sources, targets):
    """Every second row gets a word that occurs once, and so as `<unk>`."""
    rng = random.Random(0)
    for row in range(0, len(sources), 2):
        order = rng.choice([1, -1])
        for side in sources, targets:
            side[row] = " ".join([f"Name{row}", side[row]][::order])
    return sources, targets


@cache
def transformer_on(tokens):
    pairs = number_pairs(200, longest=3)
    data = dataset(*with_names(*pairs) if tokens == "words" else pairs, tokens)
    return trained(TRANSFORMER, *data, epochs=20, lr=0.02, batch_tokens=250)


@pytest.fixture(scope="module", params=["transformer", "ctranslate2"])
def runtime(request):
    """The second runs the Transformers that release 0.3.0 saved or ejected."""
    return request.param


@pytest.fixture(scope="module")
def saved(tmp_path_factory, runtime):
    """Gives the bundle of the `ngram` model, or of a Transformer on these tokens."""

    @cache
    def folder_of(name):
        folder = tmp_path_factory.mktemp(name)
        if name == "ngram":
            save_bundle(cases.trained(name), folder)
        else:
            model = transformer_on(name)
            model.runtime = runtime
            save_bundle(model, folder)
        return folder

    return folder_of


def by_torch(folder, **settings):
    model = load_model(bundle := open_bundle(folder))
    if bundle.runtime == "ctranslate2":  # It bans tokens before its softmax, so their probability goes to the others.
        model.output_bias[[PAD, SOS, *[UNK] * (model.codec.tokenize.kind != "words")]] = -1e4
    return translator_of(model, **settings)


@pytest.mark.parametrize("columns", [3, 78])
def test_the_three_ways_to_sum_bags_give_the_same_bits(columns, monkeypatch):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(500, columns)) * 10 ** rng.uniform(-3, 3, (500, 1))).astype(np.float32)
    bags = Ragged.from_lists([rng.integers(500, size=size).tolist() for size in (0, 1, 7, 8, 9, 130, 5000, 0)])
    with_torch = scoring.sum_bags(table, bags)
    assert_allclose(with_torch, [table[bags[bag]].sum(0, np.float64) for bag in range(8)], rtol=1e-3, atol=1e-2)
    monkeypatch.delitem(sys.modules, "torch")
    for few in 99, 0:
        monkeypatch.setattr(scoring, "_FEW_BAGS", few)
        assert_array_equal(scoring.sum_bags(table, bags), with_torch, strict=True)


def test_the_ngram_runtime_is_chosen_and_gives_the_models_bits(saved):
    texts = [*cases.rows("words", 600, seed=5)[0], "", "☃"]
    assert open_bundle(saved("ngram")).runtime == "ngram"
    expected = cases.predictor(cases.trained("ngram")).probabilities(texts)
    assert_array_equal(textmill.load(saved("ngram")).probabilities(texts), expected)


@pytest.mark.parametrize("name", ["ngram", "subwords", "characters"])
def test_it_answers_without_torch_and_in_a_forked_child(saved, name):
    texts = cases.rows("words", 30)[0] if name == "ngram" else TEXTS
    command = [sys.executable, "-c", SCRIPT, saved(name), *texts]
    printed = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert json.loads(printed) == [textmill.load(saved(name)).predict(texts), False]


@every_vocabulary
@pytest.mark.parametrize(("beams", "penalty"), [(1, 1), (4, 0), (4, 1)])
def test_the_runtime_is_chosen_and_translates_and_scores_as_the_model_does(saved, runtime, tokens, beams, penalty):
    assert open_bundle(saved(tokens)).runtime == runtime
    ours, plain = (
        load(saved(tokens), beam_size=beams, length_penalty=penalty).rank(TEXTS) for load in (textmill.load, by_torch)
    )
    assert [one.text for one in ours] == [one.text for one in plain]
    assert [one.score for one in ours] == pytest.approx([one.score for one in plain], rel=0.05, abs=0.04)


@every_vocabulary
def test_a_translation_and_its_score_do_not_depend_on_the_batch(saved, tokens):
    predictor, texts = textmill.load(saved(tokens)), number_pairs(40, seed=3, longest=20)[0]
    assert predictor.rank(texts) == [predictor.rank([text])[0] for text in texts]


@pytest.mark.parametrize("seed", range(3))
def test_where_rounding_harms_it_searches_in_float32_just_as_torch_does(seed, tmp_path, monkeypatch):
    """Random weights and 300 words make every beam and every block of tokens matter."""
    rng = np.random.default_rng(seed)
    texts = [" ".join(f"w{word}" for word in rng.integers(300, size=rng.integers(1, 25))) for _ in range(200)]
    codec, rows = dataset(texts, texts, "words")
    torch.manual_seed(seed)
    model = scrambled(TRANSFORMER, codec, rows)
    model.output_bias.data[EOS], model.sample = 2, rows.take(np.arange(3))
    monkeypatch.setattr("textmill.training.agreement._MOST_HARM", -1)
    save_bundle(model, tmp_path)
    assert open_bundle(tmp_path).runtime == "transformer"
    predictor, texts = textmill.load(tmp_path), texts[:12]
    assert [one.text for one in predictor.rank(texts, 3)] == predictor.predict(texts)
    for top in 1, 3:
        ours, plain = predictor.rank(texts, top), by_torch(tmp_path).rank(texts, top)
        assert [[one.text for one in row.candidates] for row in ours] == [
            [one.text for one in row.candidates] for row in plain
        ]
        assert [one.score for one in ours] == pytest.approx([one.score for one in plain], abs=1e-4)
        assert ours == [predictor.rank([text], top)[0] for text in texts]


def test_the_longest_source_fits_with_its_padding(tmp_path):
    codec, rows = dataset(["one " * 1024, "two"] * 2, ["Eins", "Zwei"] * 2, "words", max_length=1024)
    model = scrambled(TRANSFORMER, codec, rows)
    model.prepare(rows, rows, None)
    model.output_bias.data[EOS] = 30
    save_bundle(model, tmp_path)
    assert open_bundle(tmp_path).runtime == "transformer"
    assert textmill.load(tmp_path).predict(["one " * 1024]) == by_torch(tmp_path).predict(["one " * 1024])


def test_a_translator_can_be_pickled_for_another_process(saved):
    predictor = textmill.load(saved("subwords"))
    assert pickle.loads(pickle.dumps(predictor)).rank(TEXTS) == predictor.rank(TEXTS)


def test_a_runtime_of_a_later_release_is_refused_by_name(saved, tmp_path):
    folder = shutil.copytree(saved("ngram"), tmp_path / "later")
    write_json(folder / "bundle.json", read_json(folder / "bundle.json") | {"runtime": "new"})
    with pytest.raises(UserError, match="has the runtime 'new'; upgrade textmill"):
        textmill.load(folder)


@every_vocabulary
@pytest.mark.parametrize(("beams", "top"), [(100, 1), (1, 100), (100, 100)])
def test_more_beams_than_tokens(saved, tokens, beams, top):
    (found,) = textmill.load(saved(tokens), beam_size=beams).rank(["six two"], top)
    scores = [one.score for one in found.candidates]
    assert found.text == "Sechs Zwei" and min(top, 5) <= len(scores) <= top
    assert scores == sorted(scores, reverse=True) and scores[-1] > -1000
    assert not any(mark in one.text for one in found.candidates for mark in ("<", "⁇"))


@every_vocabulary
def test_attention_is_the_models(saved, tokens):
    ours, plain = (load(saved(tokens)).attention("six two") for load in (textmill.load, by_torch))
    assert (ours.source, ours.output) == (plain.source, plain.output)
    assert_allclose(ours.weights, plain.weights, atol=0.05)


@every_vocabulary
def test_attention_on_no_text(saved, tokens):
    assert textmill.load(saved(tokens)).attention("") is None


def test_an_unknown_word_is_copied_from_the_source(saved):
    texts = ["Zanzibar two", "six one Oslo", "three"]
    assert textmill.load(saved("words")).predict(texts) == ["Zanzibar Zwei", "Sechs Eins Oslo", "Drei"]


@torch.no_grad()
@pytest.mark.parametrize("bias", [30, -30], ids=["at once", "never"])
def test_a_model_that_ends_at_once_or_never_stops_where_torch_does(saved, runtime, bias, tmp_path):
    model = load_model(open_bundle(saved("words")))
    model.output_bias[model.codec.targets.end], model.runtime = bias, runtime
    save_bundle(model, tmp_path)
    assert open_bundle(tmp_path).runtime == runtime
    ours, plain = (load(tmp_path).predict(TEXTS) for load in (textmill.load, by_torch))
    assert all(ours) and [len(text.split()) for text in ours] == [len(text.split()) for text in plain]


def test_a_model_with_no_word_to_write_still_answers(runtime, tmp_path):
    model = trained(TRANSFORMER, *dataset(["one two", "two one"], ["a", "b"], "words"), epochs=1)
    model.runtime = runtime
    save_bundle(model, tmp_path)
    assert set(textmill.load(tmp_path).predict(["one"])[0].split()) == {"one"}
