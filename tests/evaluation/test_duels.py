"""`textmill compare RUN RUN@REF`, on real commits, experiments and MLflow versions."""

import io
import random
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from tests.evaluation.projects import add_run, change, labelled, pairs, points, produce, result, stage
from tests.pipeline.project import Project, files_source
from tests.project.test_upgrade import FORMAT_1, LAUNCH, ROOT
from tests.tracking.conftest import enter
from textmill.cli.main import app
from textmill.cli.tables import Board
from textmill.errors import UserError
from textmill.evaluation.learned import learned_here
from textmill.project.create import create_project
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

TRAIN, VALID, TEST = (list(labelled(["yes", "no"], rows, seed)) for seed, rows in enumerate([200, 40, 100]))


def compare(line):
    return CliRunner().invoke(app, ["compare", *line.split()])


def scores(printed):
    return [float(score) for score in re.findall(r"^  \S+ +(\d+\.\d\d)$", printed, re.MULTILINE)]


def everything(project):
    files = project.digests(".")
    return {name: files[name] for name in files if not re.match(r"\.dvc/tmp/|.*__pycache__", name)}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The tag `good` is version 1. The workspace has a model that was trained on shuffled labels, and other test rows:
    10 disguised copies of what `good` trained on, 5 of its validation rows, 3 of the new train, and 100 new ones."""
    project = Project(tmp_path_factory.mktemp("history") / "project")
    create_project(project.root)
    project.run("git", "tag", "empty")
    for split, rows in ("train", TRAIN), ("valid", VALID), ("test", TEST):
        project.write_rows("notes", split, rows)
    with project.params() as params:
        params["sources"] = {"notes": files_source("notes", text="a", label="b")}
        params["datasets"] = {"letters": {"source": "notes", "tokenize": {"kind": "characters"}, "vocab": {}}}
        params["runs"] = {"r": {"dataset": "letters", "model": {"kind": "ngram"}, "train": {}, "evaluate": {}}}
    project.repro()
    project.commit()
    project.run("git", "tag", "good")
    project.run("dvc", "exp", "save", "--name", "kept")
    rng = random.Random(0)
    shuffled = [(text, rng.choice(["yes", "no"])) for text, _ in labelled(["yes", "no"], 200, 3)]
    project.write_rows("notes", "train", [(text[5:], label) for text, label in shuffled])
    project.write_rows("notes", "valid", labelled(["yes", "no"], 40, 4))
    copies = [(f"«{text}»!", label) for text, label in TRAIN[:10]]
    project.write_rows("notes", "test", [*copies, *VALID[:5], *((t[5:], y) for t, y in shuffled[:3]), *TEST])
    project.repro()
    return project


@pytest.fixture
def project(history, tmp_path, monkeypatch):
    enter(shutil.copytree(history.root, tmp_path / "project"), monkeypatch)
    return Project(tmp_path / "project")


def test_every_kind_of_reference_finds_the_loss_on_rows_that_neither_learned(project):
    Store().client.set_registered_model_alias("r", "production", "1")
    before = everything(project)
    old = float(re.search(r'"accuracy": ([\d.]+)', project.run("git", "show", "good:results/r/metrics.json"))[1])
    for ref in "good", "HEAD", "kept", "production", "1":
        done = compare(f"r r@{ref} --fail-if-worse")
        assert done.exit_code == 1 and "a real loss" in done.stdout, done.output
        assert "notes: 100 test rows" in done.stdout and "118 test rows, 18 left out" in done.stdout
        assert scores(done.stdout)[1] == pytest.approx(100 * old)
    assert everything(project) == before
    assert compare("r r@good").exit_code == 0
    gain = compare("r@good r --fail-if-worse")
    assert gain.exit_code == 0 and "a real gain" in gain.stdout
    same = compare("r r@current --fail-if-worse")
    assert same.exit_code == 0 and "could be chance" in same.stdout and "left out" not in same.stdout
    assert scores(same.stdout) == [round(100 * result("r", "metrics.json")["accuracy"], 2)] * 2


def test_a_version_needs_no_dvc_cache_and_keeps_no_text(project):
    shutil.rmtree(".dvc/cache")
    assert "18 left out" in compare("r r@1").stdout
    kept = [file.read_bytes() for file in Path("mlruns").rglob("learned.npz")]
    assert len(kept) == 2 and not any(text[5:].encode() in file for file in kept for text, _ in TRAIN)
    done = compare("r r@good --fail-if-worse")
    assert done.exit_code == 2 and "dvc push" in done.stderr
    for file in Path("mlruns").rglob("learned.npz"):
        file.unlink()
    list(sync(["r"]))
    assert compare("r r@2 --fail-if-worse").exit_code == 0
    assert "no record of the rows" in compare("r r@1 --fail-if-worse").stderr


def test_a_name_with_two_meanings_is_refused(project):
    Store().client.set_registered_model_alias("r", "good", "2")
    project.run("git", "branch", "kept", "good")
    project.run("git", "branch", "empty", "good")
    for ref, advice in ("good", "r@git:good or r@mlflow:good"), ("kept", "r@exp:kept"), ("empty", "refs/heads/empty"):
        done = compare(f"r r@{ref} --fail-if-worse")
        assert done.exit_code == 2 and "ambiguous" in done.stderr and advice in done.stderr
    codes = [compare(f"r r@{ref} --fail-if-worse").exit_code for ref in ("git:good", "mlflow:good", "exp:kept")]
    assert codes == [1, 0, 1]


def test_whatever_keeps_it_from_comparing_exits_with_2(project, monkeypatch):
    def refusal(line="r r@good"):
        done = compare(f"{line} --fail-if-worse")
        assert done.exit_code == 2
        return done.stderr

    assert "is not a git revision, nor a DVC experiment" in refusal("r r@nowhere")
    assert "no evaluated run r" in refusal("r r@empty")
    assert "RUN@REF" in refusal("r r@") and "name two" in refusal("r") and "choose from r" in refusal("s r@good")
    assert "is not a git revision" in refusal("r r@--output=x") and not Path("x").exists()
    assert "r could not be compared" in compare("--against nowhere").stdout and refusal("--against nowhere")
    with monkeypatch.context() as patch:
        patch.setattr("textmill.cli.duels.duel", lambda *models: 1 / 0)
        assert "ZeroDivisionError" in refusal()
    project.write_rows("notes", "train", labelled(["yes", "no"], 200, 9))
    stage("fetch", "notes")
    stage("tokenize_text", "letters")
    assert "dvc repro" in refusal()
    Path("params.yaml").write_text("runs: [")
    assert "not valid YAML" in refusal()
    Path("src/textmill/inference").mkdir(parents=True)
    Path("src/textmill/inference/loading.py").touch()
    assert "textmill upgrade" in refusal()


def test_a_run_that_the_base_lacks_is_no_failure_and_a_broken_store_stops_no_commit(project):
    done = compare("--against empty --fail-if-worse")
    assert done.exit_code == 0 and "r is new" in done.stdout
    Path("mlflow.db").write_text("no database" * 100)
    done = compare("--against good --fail-if-worse")
    assert done.exit_code == 1 and "not looked up in MLflow" in done.stderr
    assert compare("r r@production --fail-if-worse").exit_code == 2
    Path("mlflow.db").unlink()
    assert compare("r r@good").exit_code == 0 and not Path("mlflow.db").exists()


@pytest.fixture
def bare(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)
    Project(tmp_path).run("git", "init", "--quiet")


def test_withheld_answers_count_as_they_do_in_the_accuracy(bare):
    add_run("r", "ngram", TRAIN + VALID, TEST, source="s")
    change("r", "evaluate", precision=0.999)
    produce("r")
    list(sync(["r"]))
    assert result("r", "metrics.json")["coverage"] < 1
    assert scores(compare("r r@current").stdout) == [round(100 * result("r", "metrics.json")["accuracy"], 2)] * 2


def test_a_model_that_no_longer_reaches_its_precision_is_worse(bare):
    add_run("r", "ngram", TRAIN + VALID, TEST, source="s")
    for precision in 0.6, 0.999:
        change("r", "evaluate", precision=precision)
        produce("r")
        list(sync(["r"]))
    done = compare("r r@1 --fail-if-worse")
    assert done.exit_code == 1 and "answers nothing, unlike r@1" in done.stdout
    assert compare("r r@2 --fail-if-worse").exit_code == compare("r@1 r --fail-if-worse").exit_code == 0


def test_a_few_rows_left_over_are_no_comparison(bare):
    add_run("old", "ngram", TRAIN + TEST[3:], VALID)
    add_run("r", "ngram", TRAIN, TEST)
    for run in "old", "r":
        produce(run)
    list(sync(["old"]))
    done = compare("r old@1 --fail-if-worse")
    assert done.exit_code == 2 and "all but 3 of today's test rows" in done.stderr


def test_a_translator_is_compared_by_bleu(bare):
    add_run("r", "gru", pairs(300, 0), pairs(60, 1), source="s", epochs=8)
    produce("r")
    list(sync(["r"]))
    good = result("r", "metrics.json")["bleu"]
    change("r", "train", epochs=1, lr=1e-5)
    produce("r")
    done = compare("r r@1 --fail-if-worse")
    assert done.exit_code == 1 and "BLEU" in done.stdout and scores(done.stdout)[1] == round(good, 2)


def test_a_model_of_numbers_gets_its_own_columns(bare):
    add_run("old", "mlp", points(2, 100, 0), points(2, 50, 1))
    produce("old")
    list(sync(["old"]))
    add_run("new", "mlp", points(3, 100, 2), points(3, 50, 3))
    add_run("text", "ngram", TRAIN, TEST)
    for run in "new", "text":
        produce(run)
    list(sync(["new"]))
    assert min(scores(compare("new old@1").stdout)) > 90
    assert "needs the column 'x2'" in compare("old new@1 --fail-if-worse").stderr
    assert "another kind of data" in compare("text old@1 --fail-if-worse").stderr
    assert "different sources" in compare("old new --fail-if-worse").stderr


def test_validation_rows_count_only_if_they_were_learned(bare):
    add_run("r", "ngram", TRAIN, TEST, source="s")
    for learned in True, False:
        change("r", "train", learn_valid=learned)
        produce("r")
        held = learned_here("r").holds([text.upper() + "?" for text, _ in TRAIN + TEST])
        assert np.all(held[:200]) == learned and held[:200].mean() > 0.7 and not held[200:].any()
    shutil.rmtree("artifacts/datasets")
    with pytest.raises(UserError, match="not here"):
        learned_here("r")


def test_a_commit_and_a_version_of_release_0_2(tmp_path, monkeypatch):
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    release, project = {"PYTHONPATH": str(tmp_path / "release/src")}, Project(tmp_path / "project")
    Project(tmp_path).run(*LAUNCH, "init", "project", env=release)
    (tmp_path / "data").mkdir()
    Project(tmp_path).write_rows("new", "train", TRAIN)
    Project(tmp_path).write_rows("new", "test", TEST)
    files = "../data/new/train.csv", "--test=../data/new/test.csv"
    project.run(*LAUNCH, "add", "notes", *files, "--text=a", "--label=b", env=release)
    project.run("dvc", "repro", env={"PYTHONPATH": str(project.root / "src")})
    project.commit()
    enter(project.root, monkeypatch)
    old = round(100 * result("notes-ngram", "metrics.json")["accuracy"], 2)
    project.run("textmill", "upgrade")
    list(sync(["notes-ngram"]))
    assert scores(compare("notes-ngram notes-ngram@HEAD").stdout) == [old, old]
    project.write_rows("notes", "test", TEST + TRAIN[:7])
    project.repro()
    for ref in "HEAD", "1":
        done = compare(f"notes-ngram notes-ngram@{ref} --fail-if-worse")
        assert done.exit_code == 0 and "7 left out" in done.stdout and scores(done.stdout)[1] == old, done.output


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.text(st.sampled_from("<>&\"'`*_[]()|\\~#!$@:/.-+=\n a1;"), min_size=1).filter(str.strip))
def test_any_text_stays_text_in_markdown(text):
    board = Board(text, [["run", text], [text, text]], [text])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(board.markdown())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", " ".join(one.split()))] for one in (text, "run", text, text, text, text)
    ]
