"""`textmill tune` and `textmill compare` where a row has several labels, or several columns."""

import random
import re
from pathlib import Path
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from tests.evaluation.projects import produce, result, stage
from tests.tickets import add_and_train, command, new_project, set_params, tagged, write_table
from tests.tracking.conftest import enter
from textmill.cli.main import app
from textmill.cli.tune import tune
from textmill.evaluation.tuning import search
from textmill.project import tuning
from textmill.tracking import trials
from textmill.tracking.sync import sync
from textmill.workspace.params import read_params

SETS = "../rows.csv --text text --labels tags"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "Mirror", Mock)
    monkeypatch.setattr(search, "MOST_TRIALS", 1)
    monkeypatch.setattr(search, "_SLOWEST", 1e9)
    for root in new_project(tmp_path):
        with pytest.MonkeyPatch.context() as patch:
            enter(root, patch)
            yield root


def test_a_real_gain_in_macro_f1_becomes_a_run(monkeypatch, capsys):
    write_table("../rows.csv", tagged(400))
    run = add_and_train("t", "ngram", SETS, lr=1e-9, epochs=1)
    set_params(run, "model", bayes=0.0)
    produce(run)
    monkeypatch.setattr(tuning, "search_space", lambda *about: {"train.lr": [2.0]})
    tune(run, 60)
    assert re.search(r"Its macro-F1 is .*: a real gain", capsys.readouterr().out)
    produce(f"{run}-tuned")
    assert result(f"{run}-tuned", "metrics.json")["macro_f1"] > 0.9 > result(run, "metrics.json")["macro_f1"]
    assert re.search(f"{run}-tuned against {run}: .*a real lead", command("compare"))


@pytest.mark.parametrize("kind", ["ngram", "encoder", "textcnn"])
def test_sets_of_several_columns_are_tried_with_other_settings(kind, monkeypatch, capsys):
    monkeypatch.setattr(search.Search, "_confirm", lambda self, best: self.trials.on_fold(best.settings, 0))
    monkeypatch.setattr(search.Search, "_challenger", lambda self: self.history.trials[1])
    write_table("../rows.csv", (row | {"title": f"ticket {at}"} for at, row in enumerate(tagged(60))))
    run = add_and_train("t", kind, f"{SETS} --text title", epochs=1)
    tune(run, 60)
    assert re.search(r"trial 0: merit \S+, macro-F1 \d", printed := capsys.readouterr().out)
    (history,) = Path("artifacts/tuning").rglob("trials.json")
    assert history.read_text().count('"failure": ""') == 2, printed
    assert f"{run}-tuned" in read_params()["runs"]


def test_a_loss_is_found_after_the_rows_and_the_labels_have_changed():
    rows, rng = write_table("../rows.csv", tagged(400)), random.Random(0)
    test = write_table("../test.csv", tagged(150, seed=1))
    run = add_and_train("t", "ngram", f"{SETS} --test ../test.csv")
    list(sync([run]))
    assert "could be chance" in command("compare", run, f"{run}@1", "--fail-if-worse")

    write_table("data/t/rows.csv", (row | {"tags": rng.choice(["billing", "login,new", ""])} for row in rows))
    write_table("data/t/test.csv", [*rows[:10], *test])
    stage("fetch", "t")
    for name in "tokenize_text", "vocab", "numericalize":
        stage(name, read_params()["runs"][run]["dataset"])
    produce(run)
    done = CliRunner().invoke(app, ["compare", run, f"{run}@1", "--fail-if-worse"])
    new, old = map(float, re.findall(r"(?m)^  \S+ +(\d+\.\d\d)$", done.stdout))
    assert done.exit_code == 1 and "macro-F1" in done.stdout and new < 50 and old > 90
    assert int(re.search(r"(\d+) left out", done.stdout)[1]) >= 10
