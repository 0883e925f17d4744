import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
import sacrebleu
from sklearn import metrics

from tests.evaluation.projects import add_run, change, labelled, pairs, points, produce, result
from textmill.cli.compare import compare
from textmill.errors import UserError
from textmill.evaluation import canvas, labels
from textmill.evaluation.results import read_evaluation
from textmill.evaluation.spreadsheet import read_answers
from textmill.pipeline.evaluate import run_evaluate

ODD = ["=cmd|' /C calc'!A0", "<script>alert(1)</script>", "$5 \\bad{ $", "_배송/환불", "-1"]
pytestmark = pytest.mark.filterwarnings("error:Glyph")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)


def pictures(run):
    return {path.stem for path in Path("results", run, "plots").iterdir()}


def result_bytes(run):
    return {path: path.read_bytes() for path in Path("results", run).rglob("*") if path.is_file()}


def test_a_classifier_with_odd_labels_and_faulty_data():
    train = [*labelled(ODD, 300, 0), *[("same", label) for label in ODD[:2]] * 60, ("lonely", "single")]
    test = [*labelled(ODD, 50, 1), ("same", ODD[0]), ("", ODD[1]), ("=SUM(A1)<img src=x>", "new")]
    add_run("r", "char-mlp", train, test)
    produce("r")

    inputs, expected, predicted = zip(*read_answers(Path("results/r/predictions.csv")), strict=True)
    assert list(zip(inputs, expected, strict=True)) == test
    with open("results/r/predictions.csv", encoding="utf-8") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    figures, unseen = result("r", "metrics.json"), [at for at, text in enumerate(inputs) if text != "same"]
    assert figures["examples"] == 53
    assert figures["accuracy"] == pytest.approx(metrics.accuracy_score(expected, predicted), abs=1e-6)
    assert figures["macro_f1"] == pytest.approx(metrics.f1_score(expected, predicted, average="macro"), abs=1e-6)
    assert figures["majority_accuracy"] == pytest.approx(11 / 53, abs=1e-6)
    assert figures["seen_in_train"] == 1
    assert figures["accuracy_unseen"] == pytest.approx(
        sum(expected[at] == predicted[at] for at in unseen) / 52, abs=1e-6
    )
    assert result("r", "evaluation.json")["classes"]["new"] == {"precision": 0, "recall": 0, "f1": 0, "rows": 1}
    assert pictures("r") == {"curves", "confusion", "roc", "precision_recall", "calibration"}

    page, tags, texts = HTMLParser(), [], []
    page.handle_starttag, page.handle_data = lambda *tag: tags.append(tag), texts.append
    page.feed(Path("results/r/report.html").read_text(encoding="utf-8"))
    assert "script" not in {name for name, _ in tags}
    assert all(value.startswith("data:") for _, options in tags for key, value in options if key in ("src", "href"))
    assert {*ODD, "=SUM(A1)<img src=x>"} <= set(texts)
    for warning in (
        "1 class only in test",
        "1 class with one training row",
        "1 input with conflicting",
        "also in train,",
    ):
        assert warning in "".join(texts)

    before = result_bytes("r")
    run_evaluate("r")
    assert result_bytes("r") == before


def test_many_classes_are_scored_in_small_blocks_to_the_same_figures(monkeypatch):
    names = [f"class {number}" for number in range(100)]
    add_run("r", "char-mlp", labelled(names, 600, 0), labelled(names, 300, 1))
    produce("r")
    whole = result("r", "metrics.json")
    monkeypatch.setattr(labels, "MOST_SCORES", 10_000)
    run_evaluate("r")
    for name in "accuracy", "macro_f1", "calibration_error", "loss":
        assert result("r", "metrics.json")[name] == pytest.approx(whole[name], abs=1e-5)
    page = Path("results/r/report.html").read_text(encoding="utf-8")
    assert "80 most mistaken of 100" in page
    assert "random rows" in page


def test_a_translator_is_scored_against_untouched_references():
    test = [*pairs(30, 1), ("red dog. " * 19 + "old cat.", "Ein nie gesehenes Wort " * 60 + "Ende.")]
    add_run("r", "gru", pairs(300, 0), test)
    produce("r")
    _, references, outputs = zip(*read_answers(Path("results/r/predictions.csv")), strict=True)
    assert list(references) == [reference for _, reference in test]
    figures = result("r", "metrics.json")
    assert figures["bleu"] == pytest.approx(sacrebleu.corpus_bleu(outputs, [references]).score, abs=1e-6)
    assert figures["chrf"] == pytest.approx(sacrebleu.corpus_chrf(outputs, [references]).score, abs=1e-6)
    assert figures["perplexity"] > 1
    assert {"bleu_tokenized", "free_loss"} <= set(figures)
    assert pictures("r") == {"curves", "attention_1", "attention_2", "attention_3"}
    evaluation = result("r", "evaluation.json")
    assert "tok:13a" in evaluation["signatures"]["bleu"]
    assert any("translated in parts" in warning for warning in evaluation["warnings"])
    assert any("over tokenize.max_length" in warning for warning in evaluation["warnings"])

    add_run("plain", "gru", None, None, source="r-source", epochs=1, lr=1e-6)
    change("plain", "model", attention="none")
    produce("plain")
    assert pictures("plain") == {"curves"}
    compare(None)


def test_two_features_are_drawn_and_the_threshold_counts():
    add_run("r", "mlp", points(2, 100, 0), points(2, 20, 1))
    produce("r")
    assert {"boundary", "layers"} <= pictures("r")
    assert result("r", "metrics.json")["accuracy"] >= 0.9
    change("r", "evaluate", threshold=1)
    run_evaluate("r")
    assert result("r", "metrics.json")["accuracy"] == 0.5
    change("r", "evaluate", split="train")
    with pytest.raises(UserError, match=r"runs\.r\.evaluate\.split: should be 'test' or 'valid'"):
        run_evaluate("r")


def test_a_model_that_has_learned_the_validation_rows_has_seen_them():
    rows = list(labelled(["a", "b"], 100, 0))
    add_run("r", "ngram", rows, rows, learn_valid=True)
    produce("r")
    assert result("r", "metrics.json")["seen_in_train"] == 100
    assert "accuracy_unseen" not in result("r", "metrics.json")
    change("r", "evaluate", split="valid")
    with pytest.raises(UserError, match="has trained on the valid rows"):
        run_evaluate("r")


def test_compare_ranks_only_runs_on_the_same_rows(capsys):
    add_run("weak", "mlp", points(3, 200, 0), points(3, 100, 1), source="s", epochs=1)
    add_run("good", "mlp", None, None, source="s")
    add_run("tuning", "mlp", None, None, source="s")
    change("weak", "evaluate", threshold=1)
    change("tuning", "evaluate", split="valid")
    for run in "weak", "good", "tuning":
        produce(run)
    assert all(name.startswith("valid_") for name in result("tuning", "metrics.json"))
    capsys.readouterr()
    compare(None)
    tested, tuned, remark = capsys.readouterr().out.split("\n\n")
    assert re.search(r"100 test rows.*\n  good .*\n  weak .*good against weak: \+.*a real lead", tested, re.S)
    assert "valid rows" in tuned
    assert "tuning" not in tested
    assert "not ranked" in remark

    Path("results/weak/predictions.csv").write_text("input,expected,predicted\n")
    with pytest.raises(UserError, match=r"predictions\.csv has changed since weak was evaluated"):
        read_evaluation("weak")
    compare(None)
    assert "against" not in capsys.readouterr().out
    with pytest.raises(UserError, match="choose from weak, good, tuning"):
        compare(["nothing"])


def test_text_that_no_font_has_becomes_its_number():
    assert canvas.drawable(["$a$", "\U0010fffd", " ", "x" * 50], 10) == ["$a$", "#2", "␣", "xxxxxxxxx…"]
