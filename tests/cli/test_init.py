import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from textmill.cli.launch import from_project_root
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


def test_a_project_is_empty_and_committed(tmp_path):
    project = tmp_path / "new folder/tickets"
    create_project(project)
    assert read_params(project / "params.yaml") == {"sources": {}, "datasets": {}, "runs": {}}
    assert git(project, "status", "--porcelain", "--ignored") == ""
    tracked = git(project, "ls-files").splitlines()
    assert {"dvc.yaml", ".dvc/config", "stages/fetch.py", "src/textmill/sources/fetch.py"} <= set(tracked)
    assert [name for name in tracked if name.startswith("data/")] == ["data/vectors/README.md"]


def test_files_already_there_are_neither_changed_nor_committed(tmp_path):
    for name in ("tickets.csv", "README.md"):
        (tmp_path / name).write_text("mine")
    create_project(tmp_path)
    assert git(tmp_path, "status", "--porcelain").splitlines() == ["?? README.md", "?? tickets.csv"]
    with pytest.raises(UserError, match="already holds"):
        create_project(tmp_path)
    with pytest.raises(UserError, match="is a file"):
        create_project(tmp_path / "tickets.csv")
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_failed_init_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="git is needed"):
        create_project(tmp_path / "a/b")
    assert not list(tmp_path.iterdir())


def test_the_wheel_holds_the_template():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert build["targets"]["wheel"]["force-include"] == {name: f"textmill/_template/{name}" for name in SHARED}


def test_commands_run_the_projects_own_code(tmp_path):
    create_project(tmp_path)
    (tmp_path / "src/textmill/cli/main.py").write_text("import textmill\ndef main(): print(textmill.__file__)\n")
    command = [sys.executable, "-c", "from textmill.cli.launch import main; main()"]
    for folder in (tmp_path, tmp_path / "data/vectors"):
        printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
        assert Path(printed.strip()).samefile(tmp_path / "src/textmill/__init__.py")


def test_paths_keep_their_meaning_in_a_subfolder(tmp_path, monkeypatch):
    create_project(tmp_path)
    monkeypatch.chdir(tmp_path / "data")
    seen = []
    from_project_root(lambda **options: seen.extend([Path.cwd(), *options.values()]))(
        run="a", file=Path("in.txt"), stdin=Path("-")
    )
    assert seen == [tmp_path, "a", tmp_path / "data/in.txt", Path("-")]
