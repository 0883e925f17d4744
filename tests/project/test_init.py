import os
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import textmill
from textmill.cli.main import app
from textmill.errors import UserError
from textmill.project.create import create_project
from textmill.project.files import SHARED
from textmill.workspace.params import read_params
from textmill.workspace.tools import git

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def no_git_identity(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def test_a_project_is_small_committed_and_holds_none_of_our_source(tmp_path):
    project = tmp_path / "new folder/tickets"
    create_project(project)
    assert read_params(project / "params.yaml") == {"sources": {}, "datasets": {}, "runs": {}}
    assert git(project, "status", "--porcelain", "--ignored") == ""
    tracked = git(project, "ls-files").splitlines()
    assert {"dvc.yaml", "requirements.txt", ".github/workflows/textmill.yml"} <= set(tracked) and len(tracked) <= 25
    assert sum(len(file.read_text().splitlines()) for file in project.rglob("*.py")) < 60


def test_files_already_there_keep_their_content_and_are_not_committed(tmp_path):
    (tmp_path / "data").mkdir()
    for name in "tickets.csv", "data/more.csv", "README.md", "requirements.txt":
        (tmp_path / name).write_text("mine")
    create_project(tmp_path)
    assert git(tmp_path, "status", "--porcelain").splitlines() == [
        "?? README.md",
        "?? requirements.txt",
        "?? tickets.csv",
    ]
    assert (tmp_path / "README.md").read_text() == "mine" and "\nmine" in (tmp_path / "requirements.txt").read_text()
    with pytest.raises(UserError, match="already holds"):
        create_project(tmp_path)
    with pytest.raises(UserError, match="is a file"):
        create_project(tmp_path / "tickets.csv")


@pytest.mark.parametrize("folder", [".", "ml/my tickets"])
def test_it_joins_a_repository_and_commits_nothing(tmp_path, folder):
    git(tmp_path, "init", "--quiet")
    (tmp_path / ".gitignore").write_text("/build\ndata/\nmodels/")
    git(tmp_path, "add", ".gitignore")
    create_project(tmp_path / folder)
    assert list(tmp_path.rglob(".git")) == [tmp_path / ".git"]
    assert git(tmp_path, "rev-list", "--all") == "" and git(tmp_path, "ls-files") == ".gitignore\n"
    assert (tmp_path / ".gitignore").read_text().splitlines()[0] == "/build"
    seen = git(tmp_path / folder, "ls-files", "--others", "--exclude-standard").splitlines()
    assert {"data/.gitignore", "data/vectors/README.md", "src/models/README.md"} <= set(seen)
    (workflow,) = (tmp_path / ".github/workflows").iterdir()
    assert f'working-directory: "{folder}"' in workflow.read_text()


def test_a_folder_that_the_repository_ignores_gets_its_own(tmp_path):
    git(tmp_path, "init", "--quiet")
    (tmp_path / ".gitignore").write_text("/scratch/\n")
    create_project(tmp_path / "scratch/p")
    assert (tmp_path / "scratch/p/.git").is_dir() and not (tmp_path / ".github").exists()


def test_a_failed_init_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="git is needed"):
        create_project(tmp_path / "a/b")
    assert not list(tmp_path.iterdir())


def test_the_wheel_holds_the_template():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert build["targets"]["wheel"]["force-include"] == {name: f"textmill/_template/{name}" for name in SHARED}


def test_the_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"textmill {textmill.__version__}\n"


def test_eject_works_from_a_subfolder_and_overwrites_nothing(tmp_path, monkeypatch):
    create_project(tmp_path)
    monkeypatch.chdir(tmp_path / "data")
    assert CliRunner().invoke(app, ["eject", "char-mlp", "my-mlp"]).exit_code == 0
    assert "class CharMlp" in (tmp_path / "src/models/my_mlp.py").read_text()
    for arguments, message in (
        ("gru my_mlp", "exists"),
        ("textcn a", "Did you mean 'textcnn'"),
        ("gru ../a", "cannot name"),
    ):
        assert message in CliRunner().invoke(app, f"eject {arguments}").output
    assert sorted(path.name for path in (tmp_path / "src/models").iterdir()) == ["README.md", "my_mlp.py"]
