import os
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.toys import dataset, number_pairs
from textmill.errors import UserError
from textmill.runtime.codecs.codec import VocabConfig, load_codec
from textmill.runtime.codecs.numbers import fit_scaler
from textmill.runtime.codecs.ragged import Ragged, writing_ragged
from textmill.runtime.codecs.spacing import Spacing
from textmill.runtime.codecs.tokenizer import TokenizeConfig, make_tokenizer, spacy_rules
from textmill.runtime.codecs.vocabulary import PAD, SPECIALS, UNK, Words, most_frequent
from textmill.runtime.normalize import normalize
from textmill.runtime.schema import Schema
from textmill.sources.fetch import fetch, parse_source
from textmill.sources.rows import read_column
from textmill.tasks.choice import task_of
from textmill.workspace.params import read_entry

quick = settings(derandomize=True, deadline=None, max_examples=40)
texts = st.lists(st.text(max_size=12).map(normalize).filter(bool), min_size=2, max_size=5)


@quick
@given(st.lists(st.lists(st.lists(st.integers(4, 99), max_size=5), max_size=4), max_size=3), st.integers(1, 4))
def test_ragged_rows_survive_saving_taking_and_trimming(tmp_path_factory, blocks, limit):
    stem, rows = tmp_path_factory.mktemp("ragged") / "input", [row for block in blocks for row in block]
    with writing_ragged(stem) as writer:
        for block in blocks:
            writer.append(Ragged.from_lists(block))
    loaded = Ragged.load(stem)
    assert isinstance(loaded.values.base, np.memmap)
    table = loaded.take(np.arange(len(rows))[::-1]).trimmed(limit).padded(PAD)
    assert [[value for value in row if value != PAD] for row in table.tolist()] == [row[:limit] for row in rows[::-1]]


@pytest.mark.parametrize("kind", ["words", "characters"])
@quick
@given(texts, st.booleans())
def test_any_token_survives_saving(tmp_path_factory, kind, rows, lowercase):
    codec, examples = dataset(rows, rows, kind, min_freq=1, lowercase=lowercase)
    codec.save(folder := tmp_path_factory.mktemp("codec"))
    loaded = load_codec(folder)
    assert loaded.inputs.tokens == codec.inputs.tokens
    assert loaded.encode(rows).values.tolist() == examples.inputs.values.tolist()
    assert UNK not in examples.inputs.values
    assert kind == "characters" or not any(map(str.isspace, "".join(codec.inputs.tokens)))


def test_words_fall_by_frequency_and_rare_ones_are_unknown():
    codec, _ = dataset(["b a  A", "b a c"], ["x", "x"], "words", lowercase=True)
    assert codec.inputs.tokens == [*SPECIALS, "a", "b"]
    assert codec.encode(["B\u00a0 c a"]).values.tolist() == [5, UNK, 4]


def test_text_cannot_spell_a_special():
    assert Words([*SPECIALS, "<eos>"]).encode(["<pad> <eos>"]).values.tolist() == [UNK, 4]
    assert PAD not in dataset(*number_pairs(50))[0].encode(["<pad> one"]).values


def test_prediction_normalizes_as_training_does():
    codec, examples = dataset(["한글 café"], ["x"], "characters")
    assert (
        codec.encode([unicodedata.normalize("NFD", " 한글\u2028café\n")]).values.tolist() == examples.inputs[0].tolist()
    )


def test_word_output_gets_its_capitals_and_spacing_back():
    codec, examples = dataset(["a"], ["Der Hund sieht, wie der Hund rennt."], "words", lowercase=True, min_freq=1)
    assert codec.decode(examples.targets[0].tolist()) == "Der Hund sieht, wie der Hund rennt."
    english = "He doesn't like the man's T-shirt (a red one)."
    assert Spacing().join(make_tokenizer("words", "en")([english])[0].split()) == english


@pytest.mark.parametrize("size", [None, 8, 50_000])
def test_subwords_fit_tiny_data_and_text_without_spaces(size):
    chinese = ["我喜欢猫。", "他在公园里跑步。"]
    codec, examples = dataset(["I like Cats.", "He runs, ½ a mile."], chinese, size=size)
    assert [codec.decode(examples.targets[row].tolist()) for row in range(2)] == chinese
    assert codec.decode(examples.inputs[1].tolist()) == "He runs, ½ a mile."


def test_a_language_that_spacy_lacks_is_refused():
    with pytest.raises(UserError, match=r"'klingon'.*characters or subwords"):
        make_tokenizer("words", "klingon")


def test_scaling_streams_and_fills_gaps_with_the_mean():
    scaler = fit_scaler([["1000000001,5,", ",5,"], ["1000000003,5,"]], 3, "columns")
    assert scaler.mean == (1000000002, 5, 0) and scaler.scale == (1, 1, 1)
    assert scaler.encode(["1000000004,,7", ""]).values.tolist() == [2, 0, 0, 0, 0, 0]


@pytest.mark.skipif("TEXTMILL_MIRROR" not in os.environ, reason="needs Multi30k")
def test_the_published_multi30k_vocabularies(tmp_path):
    from datasets import load_dataset

    fetch("multi30k", parse_source("multi30k", read_entry("sources", "multi30k")), tmp_path / "rows")
    english, german = (
        make_tokenizer("words", language)(list(read_column(tmp_path / "rows/train.parquet", column)))
        for language, column in [("en", "input"), ("de", "target")]
    )
    schema = Schema(task="translation", inputs=("en",), target="de")
    codec = task_of(schema).fit_codec(
        TokenizeConfig(kind="words"), VocabConfig(lowercase=True), lambda: [english], lambda: [german]
    )
    assert (len(codec.inputs), len(codec.targets)) == (5892, 7851)
    assert codec.inputs.tokens[:10] == [*SPECIALS, "a", ".", "in", "the", "on", "man"]
    raw = load_dataset(f"{os.environ['TEXTMILL_MIRROR']}/multi30k", split="train", cache_dir=str(tmp_path))
    counts = [
        Counter(token.lower_ for text in raw[code][:] for token in spacy_rules(code)(text)) for code in ("en", "de")
    ]
    assert [len(most_frequent(count, 2)) for count in counts] == [5893, 7853]
