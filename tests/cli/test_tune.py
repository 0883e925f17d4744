"""`textmill tune`, with real trainings. The number of trials is capped, so that no test waits for the clock."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tests.evaluation.projects import TOKENS, add_run, labelled, pairs, points, produce, result, stage
from tests.pretrained.tiny import save_encoder, save_translator, tickets
from tests.tracking.conftest import enter
from textmill.cli.tune import tune
from textmill.errors import UserError
from textmill.evaluation.tuning import search, trials
from textmill.project.params_text import with_entry, with_entry_replaced
from textmill.project.prepared import is_prepared
from textmill.runtime.kinds import BUILT_IN, built_in_file
from textmill.tracking import trials as mirroring
from textmill.tracking.store import Store
from textmill.tracking.views import VIEW_TAGS
from textmill.workspace.params import read_params

OWN = """
from torch import nn
from textmill.models import Classifier

class Line(Classifier):
    reads = ("numbers",)
    search_space = {"train.lr": (0.02, 0.2)}

    def __init__(self, config, codec):
        super().__init__(config, codec)
        self.layer = nn.Linear(len(codec.inputs), self.classes)
        nn.init.constant_(self.layer.weight, 0)

    def forward(self, rows):
        return self.layer(rows)

MODEL = Line
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)
    monkeypatch.setattr(search, "MOST_TRIALS", 3)


@pytest.fixture
def no_mlflow(monkeypatch):
    class Absent:
        def __getattr__(self, name):
            return lambda *arguments: None

    monkeypatch.setattr(mirroring, "Mirror", Absent)


def as_yaml(**model):
    """With a comment at each end, as a user would keep it."""
    params = json.loads(Path("params.yaml").read_text())
    params["runs"]["r"]["model"] |= model
    with Path("params.yaml").open("w") as file:
        file.write("# Mine.\n")
        YAML().dump(params, file)
        file.write("\n# The end.\n")
    return Path("params.yaml").read_text()


def history():
    (file,) = Path("artifacts/tuning/r").glob("*/trials.json")
    return json.loads(file.read_text())


def test_a_real_gain_becomes_a_run_with_no_test_file_there(tmp_path, capsys, no_mlflow):
    add_run("r", "mlp", points(3, 200, 0), points(3, 100, 1), source="s", lr=1e-6)
    Path("src/models").mkdir(parents=True)
    Path("src/models/line.py").write_text(OWN)
    before = as_yaml(kind="line")
    hidden = {path: tmp_path / f"hidden-{at}" for at, path in enumerate([*Path().rglob("test*")])}
    assert {path.name for path in hidden} == {"test.csv", "test.parquet", "test"}
    for path, place in hidden.items():
        shutil.move(path, place)
    tune("r", 60)
    assert "a real gain" in capsys.readouterr().out
    text = Path("params.yaml").read_text()
    assert text.startswith(before.removesuffix("\n# The end.\n")) and text.endswith("\n# The end.\n")
    assert read_params()["runs"]["r-tuned"]["train"]["lr"] >= 0.02

    for path, place in hidden.items():
        shutil.move(place, path)
    for run in "r", "r-tuned":
        produce(run)
    assert result("r-tuned", "metrics.json")["accuracy"] > 0.95 > result("r", "metrics.json")["accuracy"]


def test_an_interrupted_search_goes_on_under_one_parent_and_learns_no_validation_row(monkeypatch, capsys):
    add_run("r", "ngram", labelled(["a", "b"], 200, 0), labelled(["a", "b"], 20, 1), source="s", lr="auto")
    before, real_fit, fits = as_yaml(), trials.fit, []

    def fit(kind, entry, *rest):
        fits.append(entry["train"]["learn_valid"])
        if len(fits) == 3:
            raise KeyboardInterrupt
        return real_fit(kind, entry, *rest)

    def close(mirror, seconds, real=mirroring.Mirror.close):
        real(mirror, 600)

    monkeypatch.setattr(trials, "fit", fit)
    monkeypatch.setattr(mirroring.Mirror, "close", close)
    with pytest.raises(KeyboardInterrupt):
        tune("r", 60)
    first = history()
    assert len(first) == 3 and Path("params.yaml").read_text() == before
    tune("r", 60)
    assert "Going on from 3 earlier trials" in capsys.readouterr().out
    assert history()[:3] == first and len(history()) == 6 and not any(fits)
    assert read_params()["runs"]["r-tuned"] == read_params()["runs"]["r"]  # No setting can learn the noise.

    store = Store()
    runs = store.client.search_runs([store.experiment("s")])
    (parent,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    assert parent.info.status == "FINISHED" and sorted(run.info.status for run in children)[4:] == [
        "FINISHED",
        "KILLED",
    ]
    assert len(children) == 6 and all("train.lr" in run.data.params for run in children)
    assert sum("best_valid_accuracy" in run.data.metrics for run in children) == 5
    assert "`best_valid_accuracy`" in str(VIEW_TAGS)

    Path("params.yaml").write_text(Path("params.yaml").read_text().replace("seed: 1", "seed: 2", 1))
    Path("mlflow.db").write_text("no database" * 100)
    tune("r", 60)
    said = capsys.readouterr()
    assert "Going on" not in said.out and "is damaged" in said.err
    assert read_params()["runs"]["r-tuned"]["train"]["seed"] == 2


@pytest.mark.parametrize("kind", [*BUILT_IN, "mine"])
def test_every_kind_is_tried_with_other_settings_and_on_a_fold(kind, capsys, monkeypatch, no_mlflow):
    monkeypatch.setattr(search, "MOST_TRIALS", 1)
    monkeypatch.setattr(search, "_SLOWEST", 1e9)
    monkeypatch.setattr(search.Search, "_confirm", lambda self, best: self.trials.on_fold(self.own, 0))
    monkeypatch.setattr(search.Search, "_challenger", lambda self: self.history.trials[1])
    translates = kind in ("gru", "transformer", "seq2seq")
    if translates:
        like, rows = "transformer" if kind == "transformer" else "gru", list(pairs(44, 0))
    else:
        like = "char-mlp" if kind in ("mine", "encoder") else kind
        rows = list(points(16, 44, 0) if TOKENS.get(kind) == "numbers" else zip(*tickets(44), strict=True))
    add_run("r", like, rows[4:], rows[:4], source="s", epochs=1)
    params = json.loads(Path("params.yaml").read_text())
    if kind != like:
        params["runs"]["r"]["model"] = {"kind": kind}
    if kind == "mine":
        Path("src/models").mkdir(parents=True)
        Path("src/models/mine.py").write_text(built_in_file(like).read_text())
    elif kind != like:
        folder = (save_translator if translates else save_encoder)(Path("data/pretrained/tiny"))
        params["datasets"]["s-data"]["tokenize"] = {"kind": "pretrained", "pretrained": folder.as_posix()}
    Path("params.yaml").write_text(json.dumps(params))
    for name in "tokenize_text", "vocab", "numericalize":
        stage(name, "s-data")
    as_yaml()
    tune("r", 60)
    assert re.search(rf"trial 0: merit \d+\.\d\d, {'BLEU' if translates else 'accuracy'} \d", capsys.readouterr().out)
    first, second = history()
    assert first["failure"] == second["failure"] == "" and first["settings"] != second["settings"]
    assert read_params()["runs"]["r-tuned"]["model"]["kind"] == kind


def test_rows_are_prepared_again_after_a_change_to_their_file_or_settings_but_not_to_test():
    add_run("r", "mlp", points(3, 50, 0), points(3, 10, 1), source="s")
    source, later = read_params()["sources"]["s"], (Path("params.yaml").stat().st_mtime + 3600,) * 2
    for locked, prepared in (source | {"seed": 2}, False), (source, True):
        lock = {"stages": {"fetch@s": {"params": {"params.yaml": {"sources.s": locked}}}}}
        Path("dvc.lock").write_text(json.dumps(lock))
        assert is_prepared("s-data") == prepared
    for split, prepared in ("test", True), ("train", False):
        os.utime(f"data/s/{split}.csv", later)
        assert is_prepared("s-data") == prepared


def test_with_no_time_it_adds_the_old_settings_and_never_replaces_a_users_run(capsys, no_mlflow):
    add_run("r", "mlp", points(3, 50, 0), points(3, 10, 1), source="s")
    as_yaml()
    tune("r", 0.001)
    assert "the old settings" in capsys.readouterr().out
    assert read_params()["runs"]["r-tuned"] == read_params()["runs"]["r"]
    Path("params.yaml").write_text(mine := re.sub(" # Written.*", "", Path("params.yaml").read_text()))
    shutil.rmtree("artifacts/tuning")
    for run, minutes, cause in ("r", 1, "did not write"), ("r", 0, "above 0"), ("s", 1, "choose from r"):
        with pytest.raises(UserError, match=cause):
            tune(run, minutes)
    assert Path("params.yaml").read_text() == mine


TEXT = """\
runs:
    r: {model: {kind: ngram}, train: {}}   # first
    r-tuned: # Written by tuning.
        # Why I keep this.
        model: {kind: "ngram", words: 1}   # beside the model
        train:
            lr: 1.0 # beside the rate
            seed: 1

    # About the last.
    last:   {model: {kind: mlp}}
sources: {}
"""
VALUES = st.one_of(st.floats(1e-9, 1e9), st.lists(st.integers(1, 9), max_size=3), st.none(), st.just("auto"))


@settings(deadline=None, derandomize=True, max_examples=50)
@given(VALUES, st.dictionaries(st.sampled_from(["words", "characters"]), VALUES), st.sampled_from(["\n", "\r\n"]))
def test_replacing_an_entry_keeps_every_comment_and_every_other_line(rate, model, end):
    entry = {"model": {"kind": "ngram"} | model, "train": {"lr": rate, "seed": 1, "epochs": 3}}
    before = TEXT.replace("\n", end)
    after = with_entry_replaced(before, "runs", "r-tuned", entry)
    assert YAML(typ="safe").load(after)["runs"]["r-tuned"] == entry
    assert re.findall("#.*", after) == re.findall("#.*", before)
    assert after.startswith(before[: before.index("        model")]) and after.endswith(before[before.index(end * 2) :])
    assert "  new: # A note." + end in with_entry(before, "runs", "new", entry, "A note.")
