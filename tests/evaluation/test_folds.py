import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.evaluation.projects import add_run, change, labelled, pairs, points, produce, result, stage, train
from tests.pretrained.tiny import save_encoder, tickets
from textmill.cli.audit import audit
from textmill.errors import UserError
from textmill.evaluation.results import read_evaluation
from textmill.pipeline.evaluate import run_evaluate
from textmill.runtime.kinds import built_in_file
from textmill.tasks.classification import TextClassification


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)


def table(name):
    with open(f"results/r/{name}", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def give_source(rows, **keys):
    """Put other rows, under a header, in place of the run's training file."""
    with open("data/r-source/train.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    params = json.loads(Path("params.yaml").read_text())
    params["sources"]["r-source"] |= keys
    if "test" in keys:
        del params["sources"]["r-source"]["test"]
    Path("params.yaml").write_text(json.dumps(params))
    stage("fetch", "r-source")
    for name in "tokenize_text", "vocab", "numericalize":
        stage(name, "r-source-data")


def add_ngram(rows=200):
    add_run("r", "ngram", labelled("ab", rows, 0), labelled("ab", 20, 1), lr=4)


def test_few_test_rows_get_a_warning_and_folds_a_score_that_reads_no_test_row(monkeypatch):
    add_ngram()
    produce("r")
    assert any("too few" in one and "`folds: 5`" in one for one in result("r", "evaluation.json")["warnings"])
    before, fit_codec, fitted_on = result("r", "metrics.json"), TextClassification.fit_codec, []

    def watched(task, tokenize, vocab, inputs, targets):
        fitted_on.append({text for block in inputs() for text in block})
        return fit_codec(task, tokenize, vocab, inputs, targets)

    monkeypatch.setattr(TextClassification, "fit_codec", watched)
    change("r", "evaluate", folds=4)
    run_evaluate("r")
    figures = result("r", "metrics.json")
    assert before.items() < figures.items()
    assert 0.7 < figures["cv_accuracy_low"] < figures["cv_accuracy"] < figures["cv_accuracy_high"] < 1
    assert [fold["scored"] for fold in result("r", "evaluation.json")["folds"]] == [50] * 4
    assert len(fitted_on) == 4 and not set.intersection(*fitted_on)
    assert set.union(*fitted_on) <= {text for text, _ in labelled("ab", 200, 0)}
    page = Path("results/r/report.html").read_text(encoding="utf-8")
    assert "Accuracy, cross-validated" in page and "Go by the cross-validated score" in page
    run_evaluate("r")
    assert result("r", "metrics.json") == figures
    change("r", "evaluate", folds=1)
    with pytest.raises(UserError, match=r"runs\.r\.evaluate\.folds"):
        run_evaluate("r")


def test_enough_test_rows_get_no_warning_and_ngram_is_scored_without_torch():
    add_run("r", "ngram", labelled("ab", 200, 0), labelled("ab", 1500, 1), lr=4)
    train("r")
    script = "import sys; from textmill.pipeline.evaluate import run_evaluate as run; run('r'); print(*sys.modules)"
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2] / "src")}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert "torch" not in done.stdout.split()
    assert not any("too few" in warning for warning in result("r", "evaluation.json")["warnings"])


def test_a_label_that_only_the_group_gives_away_is_not_learned_across_folds():
    add_ngram()
    rows = [(f"{chr(0xAC00 + n // 10) * 5} {n * 7919}", "ab"[n // 10 % 2], n // 10, f"=T{n}") for n in range(400)]
    scores = []
    for keys in {"test": None, "id": "ticket"}, {"group": "who"}:
        give_source([("text", "label", "who", "ticket"), *rows], **keys)
        change("r", "evaluate", folds=3)
        produce("r")
        scores.append(result("r", "metrics.json")["cv_accuracy"])
    assert scores[0] > 0.95 and scores[1] < 0.75
    predictions = table("predictions.csv")
    assert list(predictions[0]) == ["input", "expected", "predicted", "score", "line", "id"]
    for row in predictions:
        assert (row["input"], row["id"]) == (rows[int(row["line"]) - 2][0], f"'=T{int(row['line']) - 2}")
        assert 0.5 <= float(row["score"]) <= 1


def test_folds_by_time_learn_only_the_past():
    add_ngram()
    rows = [(*row, 2000 + n // 20) for n, row in enumerate(labelled("ab", 200, 0))]
    give_source([("text", "label", "year"), *rows], time="year")
    change("r", "evaluate", folds=4)
    produce("r")
    folds = result("r", "evaluation.json")["folds"]
    assert [(fold["learned"], fold["scored"]) for fold in folds] == [(40, 40), (80, 40), (120, 40), (160, 40)]


def test_numbers_are_cross_validated_and_audited():
    add_run("r", "mlp", [*points(3, 100, 0), (3, 3, 3, "low")], points(3, 10, 1))
    change("r", "evaluate", folds=2, precision=0.9)
    produce("r")
    assert result("r", "metrics.json")["cv_accuracy"] > 0.9
    audit("r")
    assert table("suspects.csv")[0]["line"] == "102"


def test_a_users_own_kind_is_cross_validated():
    Path("src/models").mkdir(parents=True)
    Path("src/models/mine.py").write_text(built_in_file("char-mlp").read_text())
    add_run("r", "mine", labelled("ab", 100, 0), labelled("ab", 10, 1))
    change("r", "evaluate", folds=2)
    produce("r")
    assert result("r", "metrics.json")["cv_accuracy"] > 0.7


def test_a_pretrained_encoder_is_cross_validated():
    save_encoder(Path("data/pretrained/tiny"))
    add_run("r", "encoder", zip(*tickets(90, seed=0), strict=True), zip(*tickets(9, seed=1), strict=True), epochs=1)
    params = json.loads(Path("params.yaml").read_text())
    params["datasets"]["r-source-data"]["tokenize"] = {"kind": "pretrained", "pretrained": "data/pretrained/tiny"}
    params["runs"]["r"]["evaluate"] = {"folds": 2}
    Path("params.yaml").write_text(json.dumps(params))
    for name in "tokenize_text", "vocab", "numericalize":
        stage(name, "r-source-data")
    produce("r")
    assert result("r", "metrics.json")["cv_accuracy"] > 0.6


def test_a_translator_is_cross_validated_and_its_audit_is_the_curve(capsys):
    add_run("r", "gru", pairs(60, 0), pairs(10, 1), epochs=1)
    change("r", "evaluate", folds=2)
    produce("r")
    figures = result("r", "metrics.json")
    assert figures["cv_bleu_low"] <= figures["cv_bleu"] <= figures["cv_bleu_high"]
    assert all(float(row["score"]) <= 0 for row in table("predictions.csv"))
    audit("r")
    assert "no labels to rank" in capsys.readouterr().out
    assert len(table("more_rows.csv")) == 2 and not Path("results/r/suspects.csv").exists()


def test_an_audit_puts_changed_labels_first_and_touches_nothing_else(capsys):
    rows = [(f"={chr(0xAC00 + n % 4) * 4} {n * 7919}", "abcd"[(n + (n % 41 == 0)) % 4]) for n in range(400)]
    add_run("r", "ngram", rows, [("only in test", "a")], lr=4)
    produce("r")
    rows.insert(0, ("a row that came after the training", "a"))
    with open("data/r-source/train.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    audit("r")

    suspects, shown = table("suspects.csv"), capsys.readouterr()
    assert list(suspects[0]) == ["input", "expected", "predicted", "score", "line"]
    assert sorted(int(row["line"]) for row in suspects) == [*range(2, 403)]
    assert {int(row["line"]) - 3 for row in suspects[:11]} >= {*range(0, 400, 41)}
    assert all(row["input"].lstrip("'") == rows[int(row["line"]) - 2][0] and row["input"][0] != "=" for row in suspects)
    assert [int(point["rows"]) for point in table("more_rows.csv")] == [38, 75, 150, 301]
    assert "Training 10/10" in shown.err and "More rows of the same kind would probably not help" in shown.out
    after = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert before.items() < after.items() and read_evaluation("r")
    assert {path.name for path in after.keys() - before.keys()} == {"suspects.csv", "more_rows.csv", "more_rows.png"}
    with pytest.raises(UserError, match="choose from r"):
        audit("other")
