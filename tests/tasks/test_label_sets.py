"""Several labels for a row, from `textmill add` to the served answers."""

import csv
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from sklearn.metrics import f1_score, precision_recall_fscore_support

import textmill
from tests.evaluation.projects import result
from tests.tickets import TEAMS, add_and_train, command, new_project, set_params, tagged, write_table
from textmill.errors import UserError
from textmill.evaluation.label_sets import LabelSetScorer
from textmill.evaluation.spreadsheet import read_answers
from textmill.models.base.platt import fit_platt
from textmill.pipeline.evaluate import run_evaluate
from textmill.runtime.bundle import open_bundle
from textmill.runtime.calibration import sigmoid
from textmill.runtime.codecs.labels import LabelSets
from textmill.runtime.thresholds import best_f1, choose_thresholds
from textmill.tracking.pyfunc import Served
from textmill.workspace.layout import model_dir

BOTH, NONE = "my invoice and my password please", "my please the"


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    for root in new_project(tmp_path_factory.mktemp("sets")):
        rows = list(tagged(700))
        write_table(
            "../noisy.csv", [row | {"tags": rows[n - 1]["tags"]} if n % 7 == 0 else row for n, row in enumerate(rows)]
        )
        write_table("../tags.csv", rows)
        yield root


@cache
def run_of(kind, source="tags"):
    return add_and_train(source, kind, f"../{source}.csv --text text --labels tags")


def answers(run):
    return list(read_answers(Path("results", run, "predictions.csv")))


@pytest.mark.parametrize(
    ("kind", "runtime", "least"),
    [("ngram", "ngram", 0.97), ("encoder", "encoder", 0.95), ("textcnn", "torch", 0.95), ("char-mlp", "torch", 0.6)],
)
def test_every_text_classifier_learns_sets_and_is_served_as_it_was_scored(kind, runtime, least):
    run = run_of(kind)
    inputs, _, predicted = zip(*answers(run), strict=True)
    assert open_bundle(model_dir(run)).runtime == runtime and result(run, "metrics.json")["macro_f1"] > least
    assert textmill.load(run).predict(list(inputs)) == list(predicted)


@pytest.mark.parametrize("kind", ["mlp", "perceptron"])
def test_two_labels_of_numbers_are_independent(kind):
    points = np.random.default_rng(0).normal(size=(400, 2)).round(3)
    write_table("../signs.csv", ({"x": x, "y": y, "right": int(x > 0), "up": int(y > 0)} for x, y in points))
    run = add_and_train("signs", kind, "../signs.csv --features x,y --labels right,up", lr=0.05, epochs=10)
    assert textmill.load(run).predict([[1, 1], [1, -1], [-1, 1], [-1, -1]]) == ["right,up", "right", "up", ""]


def test_the_figures_are_scikit_learns():
    run = run_of("ngram", "noisy")
    truth, chosen = (LabelSets(TEAMS).table(column) for column in list(zip(*answers(run), strict=True))[1:])
    evaluation = result(run, "evaluation.json")
    for mean in "macro", "micro":
        low, high = evaluation["intervals"][f"{mean}_f1"]
        assert low < evaluation["metrics"][f"{mean}_f1"] == round(f1_score(truth, chosen, average=mean), 6) < high
    ours = [[evaluation["classes"][team][name] for team in TEAMS] for name in ("precision", "recall", "f1", "rows")]
    np.testing.assert_allclose(ours, precision_recall_fscore_support(truth, chosen, average=None), atol=1e-6)
    assert "Labels, weakest first" in Path("results", run, "report.html").read_text(encoding="utf-8")


def test_no_label_is_told_apart_from_unsure_everywhere():
    run = run_of("ngram")
    sure, unsure = textmill.load(run), textmill.load(run, precision=1)
    assert [(one.text, one.labels) for one in sure.rank([BOTH, NONE])] == [
        ("billing,login", ("billing", "login")),
        ("", ()),
    ]
    with pytest.warns(UserWarning, match=r"every answer is '\?'"):
        assert [(one.text, one.labels, one.words) for one in unsure.explain([BOTH])] == [("?", None, ())]
    assert command("predict", run, stdin=f"{BOTH}\n{NONE}\n") == "billing,login\n\n"
    assert command("predict", run, "--precision", 1, stdin=NONE) == "?\n"
    assert json.loads(command("predict", run, "--json", stdin=NONE))["labels"] == []
    assert Served(sure).predict([NONE], {"top": 1})[0]["labels"] == ()


def test_precision_withholds_the_unsure_and_leaves_f1_and_comparisons_alone():
    vague = (row | {"text": f"something else {n}"} for n, row in enumerate(tagged(200, seed=1)))
    write_table("../vague.csv", [*tagged(500), *vague])
    run = run_of("ngram", "vague")
    before = result(run, "metrics.json")
    set_params(run, "evaluate", precision=0.9)
    run_evaluate(run)
    evaluation, rows = result(run, "evaluation.json"), answers(run)
    given = [wanted == answer for _, wanted, answer in rows if answer != "?"]
    assert 0 < len(given) < len(rows) and evaluation["metrics"]["macro_f1"] == before["macro_f1"]
    assert evaluation["metrics"]["precision"] == round(np.mean(given), 6)
    table, score = LabelSetScorer.statistics(iter(rows), evaluation)
    assert score(table.sum(0)) == pytest.approx(before["macro_f1"], abs=1e-6)
    assert "macro-F1" in command("compare", run, run_of("char-mlp", "vague"))


def test_thresholds_can_be_set_for_all_labels_or_by_name():
    run = run_of("ngram")
    assert textmill.load(run, threshold=0).predict([NONE]) == [",".join(TEAMS)]
    assert textmill.load(run, threshold={"login": 1}).predict([BOTH]) == ["billing"]
    with pytest.raises(UserError, match="Did you mean 'login'"):
        textmill.load(run, threshold={"logn": 0.5})


def test_each_label_is_explained_by_its_own_word():
    (found,) = textmill.load(run_of("ngram")).explain([BOTH])
    strongest = {word.label: word.text for word in reversed(found.words)}
    assert strongest == {"billing": "invoice", "login": "password"}
    assert command("predict", run_of("ngram"), "--explain", stdin=BOTH).startswith("billing,login\tbilling: invoice")


def test_an_audit_finds_the_wrong_sets_and_folds_score_them():
    run = run_of("ngram", "noisy")
    command("audit", run)
    with Path("results", run, "suspects.csv").open(encoding="utf-8") as file:
        first = [int(row["line"]) - 2 for row in csv.DictReader(file)][:30]
    assert sum(row % 7 == 0 for row in first) >= 28
    set_params(run, "evaluate", folds=3)
    run_evaluate(run)
    metrics = result(run, "metrics.json")
    assert 0.8 < metrics["cv_macro_f1_low"] < metrics["cv_macro_f1"] < metrics["cv_macro_f1_high"] < 0.97


def test_a_package_needs_no_torch_and_an_export_gives_the_thresholds(tmp_path):
    command("package", run_of("ngram"), tmp_path / "package")
    script = "import sys; sys.modules.update(torch=None, textmill=None); import tags_ngram as m; "
    script += f"print(m.load().predict([{BOTH!r}]))"
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "package").strip()
        == b"['billing,login']"
    )
    command("export", run_of("char-mlp"), tmp_path / "export")
    about, model = json.loads((tmp_path / "export/inputs.json").read_text()), textmill.load(run_of("char-mlp"))
    ids = [[about["ids"][character] for character in BOTH]]
    (table,) = onnxruntime.InferenceSession(tmp_path / "export/model.onnx").run(None, {"inputs": ids})
    np.testing.assert_allclose(table, model.probabilities([BOTH]), atol=1e-4)
    assert about["thresholds"] == model.thresholds.tolist()


def test_class_weights_are_refused():
    with pytest.raises(UserError, match="each label's threshold does this job"):
        add_and_train("weighed", "ngram", "../tags.csv --text text --labels tags", class_weights="balanced")


def test_calibration_recovers_each_labels_odds_and_thresholds_come_near_the_best_f1():
    rng = np.random.default_rng(0)
    true_logits = rng.normal([-4, -2, 0], 1.5, (40_000, 3))
    truth = rng.random(true_logits.shape) < sigmoid(true_logits)
    scale, shift = fit_platt(((true_logits - [1, 0, -2]) / [0.5, 1, 3]).astype(np.float32), truth)
    np.testing.assert_allclose([scale, shift], [[0.5, 1, 3], [1, 0, -2]], rtol=0.05, atol=0.2)
    probabilities = sigmoid(true_logits)
    reached = f1_score(truth, probabilities > choose_thresholds(probabilities, truth), average=None)
    np.testing.assert_allclose(reached, best_f1(probabilities, truth), atol=0.01)
