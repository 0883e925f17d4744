"""Nothing about the inputs is learned from the validation or test rows."""

import pytest

from tests.evaluation.projects import add_run, points
from textmill.runtime.codecs.codec import load_codec
from textmill.runtime.codecs.numbers import parse_numbers
from textmill.sources.rows import read_column
from textmill.workspace.layout import source_dir, vocab_dir


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)


def inputs(split):
    return list(read_column(source_dir("s") / f"{split}.parquet", "input"))


def test_the_vocabulary_holds_only_trains_tokens():
    rows = [(chr(0xAC00 + row) * 2, "ab"[row % 2]) for row in range(120)]
    add_run("r", "char-mlp", rows[:100], rows[100:], source="s")
    assert inputs("valid") and set(load_codec(vocab_dir("s-data")).inputs.ids) == set("".join(inputs("train")))


def test_the_scaler_knows_only_trains_numbers():
    add_run("r", "mlp", points(2, 100, 0), points(2, 20, 1), source="s")
    scaler, train = load_codec(vocab_dir("s-data")).inputs, parse_numbers(inputs("train"), 2)
    assert inputs("valid") and [*scaler.mean, *scaler.scale] == pytest.approx([*train.mean(0), *train.std(0)])
