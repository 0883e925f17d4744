"""A project as macOS and Windows treat it. These tests themselves run on all three systems."""

import csv
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import textmill
from tests.evaluation.projects import labelled
from textmill.errors import UserError
from textmill.files import filling_new_dir, write_json
from textmill.workspace.names import unusable_names
from textmill.workspace.originals import keep_originals
from textmill.workspace.tools import git, shell_word

LABELS = ["배송", "환불 🙂"]
TEXTS = ["가가가가 1", "각각각각 2"]
STRAYS = [".DS_Store", "._rows.csv", "._curves.png", "._mine.py", "Thumbs.db", "desktop.ini", "~$rows.xlsx"]
ENV = {name: value for name, value in os.environ.items() if name not in ("MLFLOW_TRACKING_URI", "PYTHONUTF8")} | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("strict")), str(Path(textmill.__file__).parents[1])]),
    "PYTHONIOENCODING": "cp1252",
    "PYTHONWARNDEFAULTENCODING": "1",
}


def run(folder, program, *arguments, given=""):
    command = [Path(sys.executable).with_name(program), *arguments]
    done = subprocess.run(command, cwd=folder, env=ENV, input=given.encode(), capture_output=True)
    said = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0 and "Traceback" not in said and "warning: " not in done.stderr.decode(), said
    return said


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A trained project, and all that was printed on the way."""
    home = tmp_path_factory.mktemp("laptop")
    with (home / "문의 é.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("본문", "팀"), *labelled(LABELS, 120, 0)])
    said = run(home, "textmill", "init", "My Projects/분류 100% é")
    root = home / "My Projects/분류 100% é"
    said += run(
        root, "textmill", "add", "t", home / "문의 é.csv", "--text", "본문", "--label", "팀", "--model", "ngram"
    )
    said += run(root, "dvc", "repro")
    git(root, "add", "--all")
    git(root, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--message", "Train")
    return root, said


def test_any_letters_pass_through_a_code_page_and_a_path(made):
    root, said = made
    assert all(LABELS[1] in part for part in said.split("Running stage 'fetch@t'"))
    assert run(root, "textmill", "predict", "t-ngram", given="\r\n".join(TEXTS)).splitlines() == LABELS
    assert run(root, "textmill", "sync").splitlines() == ["models:/t-ngram@current is version 1"]
    assert [path.name for path in root.parent.parent.iterdir() if path.is_dir()] == ["My Projects"]
    assert list(root.parent.iterdir()) == [root]


def test_stray_files_rerun_nothing_and_stay_out_of_git(made):
    root, _ = made
    tops = [root / name for name in ("data", "src", "stages", "artifacts", "results")]
    for folder in [path for top in tops for path in (top, *top.rglob("*")) if path.is_dir()]:
        for name in STRAYS:
            (folder / name).write_bytes(b"\0\5\26\7")
    assert json.loads(run(root, "dvc", "status", "--json")) == {}
    run(root, "dvc", "repro", "--force", "--single-item", "check")
    assert git(root, "status", "--porcelain") == ""
    assert "could be chance" in run(root, "textmill", "compare", "t-ngram", "t-ngram@current")


def test_a_clone_that_changes_line_ends_has_nothing_to_rerun(made, tmp_path):
    root, clone = made[0], tmp_path / "clone"
    git(tmp_path, "clone", "--config", "core.autocrlf=true", str(root), "clone")
    assert b"\r\n" in (clone / "dvc.yaml").read_bytes()
    shutil.copytree(root / ".dvc/cache", clone / ".dvc/cache")
    run(clone, "dvc", "checkout")
    assert set(re.findall("Running stage '(.*)'", run(clone, "dvc", "repro"))) <= {"check"}
    assert git(clone, "diff", "--name-only") == ""


def test_a_model_answers_in_a_process_that_was_spawned(made):
    model = textmill.load("t-ngram", project=made[0])
    assert model.predict(TEXTS) == LABELS
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(model.predict, TEXTS).result() == LABELS


def test_names_that_would_share_a_folder_or_be_a_device_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = {"sources": {"aux": {}, "a": {}}, "datasets": {"A": {}}, "runs": {"a": {}}}
    monkeypatch.setattr(sys, "platform", "darwin")
    assert not list(unusable_names(params))
    Path("PARAMS.YAML").touch()  # As where case does not count.
    assert list(unusable_names(params)) == ["runs.a: this disk takes a and A for one folder; rename one"]
    monkeypatch.setattr(sys, "platform", "win32")
    assert next(unusable_names(params)).startswith("sources.aux: Windows keeps this name")
    assert shell_word(r"C:\My Projects") == r'"C:\My Projects"'


def test_a_file_whose_name_changes_case_keeps_its_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git(tmp_path, "init")
    Path("data/t").mkdir(parents=True)
    Path("data/.gitignore").write_bytes(b"*\n")
    Path("data/t/rows.csv").write_bytes(b"a")
    keep_originals([Path("data/t")])
    Path("data/t/rows.csv").rename("data/t/Rows.csv")
    keep_originals([Path("data/t")])
    assert os.listdir("artifacts/originals/t") == os.listdir("data/t") == ["Rows.csv"]


def test_a_file_that_another_program_holds_is_waited_for_and_then_named(tmp_path, monkeypatch):
    def replace(origin, target):
        if refusals and refusals.pop():
            raise PermissionError
        real(origin, target)

    real, refusals = os.replace, [True] * 2
    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    write_json(tmp_path / "open.json", 1)
    refusals = [True] * 99
    with pytest.raises(UserError, match=r"open\.json cannot be replaced; close the program"):
        write_json(tmp_path / "open.json", 2)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"1\n"]


def test_a_folder_that_finder_has_shown_is_still_empty(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.DS_Store").touch()
    with filling_new_dir(tmp_path / "out") as folder:
        (folder / "model").touch()
    assert os.listdir(tmp_path / "out") == ["model"]
