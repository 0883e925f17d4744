import csv
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest

import textmill
from tests.cli.test_predict import command
from tests.evaluation.projects import add_run, change, produce, result
from tests.runtime.test_abstaining import doubtful
from textmill.evaluation.labels import LabelScorer
from textmill.evaluation.spreadsheet import read_answers
from textmill.pipeline.evaluate import run_evaluate

SURE, UNSURE = "fizz = jazz", "so 3"


def numbered(count, seed):
    return [
        (f"{text} {seed}{row:04}", label) for row, (text, label) in enumerate(zip(*doubtful(count, seed), strict=True))
    ]


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        add_run("run", "ngram", numbered(1500, 0), numbered(400, 1), lr=4)
        produce("run")
        yield result("run", "metrics.json")


def evaluated(precision):
    change("run", "evaluate", precision=precision)
    run_evaluate("run")
    return result("run", "metrics.json"), result("run", "evaluation.json")


def test_coverage_and_precision_describe_the_answers_and_accuracy_stays(project):
    (metrics, evaluation), rows = evaluated(0.9), list(read_answers(Path("results/run/predictions.csv")))
    right = [expected == answer for _, expected, answer in rows if answer]
    assert metrics.pop("coverage") == pytest.approx(len(right) / 400) and 0.4 < len(right) / 400 < 0.7
    assert metrics.pop("precision") == pytest.approx(np.mean(right), abs=1e-6)
    assert evaluation["intervals"]["precision"][1] > 0.9 and np.mean(right) > project["accuracy"] + 0.15
    assert metrics == project and Path("results/run/plots/coverage.png").is_file()
    assert textmill.load("run").predict([row[0] for row in rows]) == [row[2] for row in rows]
    statistics, score = LabelScorer.statistics(iter(rows), evaluation)
    assert score(statistics.sum(0)) == pytest.approx(project["accuracy"])


def test_a_precision_out_of_reach_is_reported(capsys):
    metrics, evaluation = evaluated(0.9999)
    assert metrics["coverage"] == 0 and "precision" not in metrics
    printed = command("predict", "run", stdin=SURE)
    for said in capsys.readouterr().err, str(evaluation["warnings"]), printed.stderr:
        assert said.count("0.9999 cannot be reached") == 1
    assert printed.stdout == "\n" and command("predict", "run", "--precision", 0, stdin=SURE).stdout == "01\n"


def test_every_form_of_output_withholds_and_explains(tmp_path):
    def predict(*more):
        return command("predict", "run", "--precision", 0.9, *more, stdin=f"{SURE}\n{UNSURE}\n").stdout

    assert predict() == "01\n\n" and predict("--top", 2).endswith("\n\n")
    label, words = predict("--explain").removesuffix("\n\n").split("\t")
    assert label == "01" and {"fizz", "jazz"} == {*words.split()[:2]}
    assert predict("--explain", "--top", 2).split("\n")[0].split("\t")[::4] == [label, words]
    sure, unsure = map(json.loads, predict("--explain", "--json", "--top", 2).splitlines())
    assert [word["text"] for word in sure["words"]] == words.split() and sure["words"][0]["weight"] > 0
    assert (unsure["prediction"], unsure["candidates"], unsure["words"]) == ("", [], [])

    (table := tmp_path / "in.csv").write_text(f"text,id\n{SURE},1\n{UNSURE},2\n")
    for name in "out.parquet", "out.xlsx":
        predict(table, "--explain", "--top", 2, "-o", tmp_path / name)
    header, *cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    for records in (
        csv.DictReader(io.StringIO(predict(table, "--explain", "--top", 2))),
        map(json.loads, predict(table, "--explain", "--top", 2, "--json").splitlines()),
        pq.read_table(tmp_path / "out.parquet").to_pylist(),
        (dict(zip(header, row, strict=True)) for row in cells),
    ):
        shown = [[record[name] or "" for name in ("predicted", "candidate_1", "words")] for record in records]
        assert shown == [["01", "01", words], ["", "", ""]]


def test_words_stay_text_in_a_spreadsheet(tmp_path):
    add_run("signs", "ngram", [(f"{'=~'[row % 2]} {row}", "ab"[row % 2]) for row in range(60)], [("= 1", "a")], lr=4)
    produce("signs")
    (tmp_path / "in.csv").write_text("text,words\n=,mine\n")
    assert command("predict", "signs", "--explain", stdin="=").stdout == "a\t'=\n"
    (record,) = csv.DictReader(io.StringIO(command("predict", "signs", tmp_path / "in.csv", "--explain").stdout))
    assert (record["words"], record["new_words"]) == ("mine", "'=")
