"""Rows of numbers, from their cells to a model's answers, and what counts as seen."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import textmill
from tests.evaluation.projects import add_run, labelled, produce, result, train
from textmill.cli.main import app
from textmill.errors import UserError
from textmill.runtime.cells import BadNumber, canonical_number, parse_numbers
from textmill.runtime.codecs.numbers import fit_scaler

CELLS = st.text("019.-+e ", max_size=5) | st.sampled_from(["", "NA", "true", "1_0", "inf", "9" * 39, "1\n2", "#1"])


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        rng = random.Random(0)
        rows = [(size := rng.gauss(0, 1), 0.1, "", "ab"[size < 0]) for _ in range(200)]
        add_run("r", "mlp", rows[:190], rows[190:])
        train("r")
        yield


def predict(*arguments, stdin=None):
    return CliRunner().invoke(app, ["predict", "r", *map(str, arguments)], stdin).output


def exported(run, rows, folder):
    pytest.importorskip("onnxscript")
    assert CliRunner().invoke(app, ["export", run, str(folder)]).exit_code == 0
    return pytest.importorskip("onnxruntime").InferenceSession(folder / "model.onnx").run(None, {"inputs": rows})[0]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.integers(1, 3).flatmap(lambda width: st.lists(st.tuples(*[CELLS] * width), min_size=1, max_size=3)))
def test_rows_in_bulk_are_read_as_their_cells_are(rows):
    try:
        expected = [[float(canonical_number(cell) or "nan") for cell in row] for row in rows]
    except ValueError:
        with pytest.raises(BadNumber):
            parse_numbers(list(map(",".join, rows)), len(rows[0]))
    else:
        np.testing.assert_array_equal(parse_numbers(list(map(",".join, rows)), len(rows[0])), expected)


@pytest.mark.parametrize("scaling", ["columns", "shared", "none"])
@settings(derandomize=True, deadline=None, max_examples=30)
@given(value=st.floats(-1e12, 1e12), rows=st.integers(20, 500))
def test_a_constant_or_empty_column_always_reads_as_zero(scaling, value, rows):
    scaler = fit_scaler([[f"{row},{value}," for row in range(rows)], ["0,,"]], 3, scaling)
    varied, *others = scaler.encode([f"1000,{value + 1000},50"]).values
    assert varied > 1 and others == [0, 0]


def test_a_constant_column_has_no_say_in_a_model_or_its_export(tmp_path):
    rows = np.array([[-2, 0.1, np.nan], [-2, 0.1, 50], [-2, 1000, np.nan]])
    table = textmill.load("r").probabilities(rows)
    assert table[0, 1] > 0.9 and (table == table[0]).all()
    np.testing.assert_allclose(exported("r", rows, tmp_path), table, atol=1e-5)


def test_a_tick_box_is_told_from_an_empty_one(tmp_path):
    rows = [(row, [1, ""][row % 2], "ab"[row % 2]) for row in range(110)]
    add_run("ticks", "perceptron", rows[:100], rows[100:], epochs=10)
    train("ticks")
    points, model = np.array([[5, 1], [5, np.nan], [5, 0]]), textmill.load("ticks")
    assert model.predict(points) == ["a", "b", "b"]
    np.testing.assert_allclose(exported("ticks", points, tmp_path), model.probabilities(points), atol=1e-5)


def test_a_bad_number_is_placed_however_far_down(tmp_path):
    rows, model = ["1,2,3"] * 9000 + ["1,x,3"], textmill.load("r")
    for call in model.predict, model.rank, model.probabilities:
        with pytest.raises(UserError, match="input 9001: 'x' is not a number"):
            call(rows)
    assert "line 9001: 'x'" in predict(stdin="\n".join(rows))
    (tmp_path / "t.csv").write_text("\n".join(["a,b,c", *rows]))
    assert "line 9002, column \"b\": 'x'" in predict(tmp_path / "t.csv", "--features", "a,b", "--features", "c")


def test_the_answer_under_a_threshold_comes_first():
    (ranked,) = textmill.load("r", threshold=0).rank(["1,,"], 2)
    assert [one.text for one in ranked.candidates] == [ranked.text, "a"] and ranked.score < 0.5
    assert predict("--threshold", 0, "--top", 2, stdin="1,,").split()[0] == predict("--threshold", 0, stdin="1,,")[0]


def test_disguised_copies_and_rows_carved_for_validation_count_as_seen():
    rows = list(labelled(["a", "b"], 100, 0))
    add_run("texts", "char-mlp", rows, [(f"“{text}” !", label) for text, label in rows] + [("new", "a")], epochs=1)
    produce("texts")
    assert result("texts", "metrics.json")["seen_in_train"] == 100
