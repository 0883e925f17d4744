"""textmill installed outside its repository, and the CI workflow of a project that it then makes."""

import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.evaluation.projects import labelled
from tests.pipeline.project import Project
from tests.project.environments import borrowing_environment
from textmill.project.files import SHARED
from textmill.workspace import pin

ROOT = Path(__file__).parents[2]


@pytest.fixture
def source(tmp_path):
    """A git repository of the code under test."""
    for name in "src", "pyproject.toml", "README.md", ".gitignore", *SHARED:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / "source" / name)
    source = Project(tmp_path / "source")
    source.run("git", "init", "--quiet")
    source.commit()
    return source


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_fresh_clone_runs_the_workflow_of_a_project_in_a_subfolder(tmp_path, source, origin):
    author, runner = (borrowing_environment(tmp_path / name) for name in ("author", "runner"))
    wanted = f"git+{source.root.as_uri()}"
    if origin == "wheel":
        source.run("pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ".", env=author)
        (wanted,) = tmp_path.glob("*.whl")
    (tmp_path / "repository/data").mkdir(parents=True)
    repository, project = Project(tmp_path / "repository"), Project(tmp_path / "repository/ml/tickets")
    repository.run("pip", "install", "--no-deps", wanted, env=author)
    repository.run("git", "init", "--quiet")
    repository.run("textmill", "init", "ml/tickets", env=author)
    repository.write_rows("export", "rows", labelled(["yes", "no"], 100, 0))
    project.run("textmill", "add", "notes", "../../data/export/rows.csv", "--text=a", "--label=b", env=author)
    shutil.rmtree(repository.root / "data")
    project.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "remote", env=author)
    project.run("dvc", "push", env=author)
    repository.commit()
    assert "rows.csv" not in repository.run("git", "ls-files")

    repository.run("git", "clone", "--quiet", ".", tmp_path / "clone")
    job = YAML(typ="safe").load(tmp_path / "clone/.github/workflows/textmill-ml-tickets.yml")["jobs"]["reproduce"]
    clone = Project(tmp_path / "clone" / job["defaults"]["run"]["working-directory"])
    runner["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary.md")
    for step in job["steps"]:
        if "run" in step:  # torch is there already, so no other index is asked.
            clone.run("bash", "-ec", step["run"], env=runner | {"PIP_DISABLE_PIP_VERSION_CHECK": "1"})
    assert "results/notes-ngram/metrics.json" in (tmp_path / "summary.md").read_text()
    assert clone.run("textmill", "predict", "notes-ngram", "README.md", env=runner).split()[0] in ("yes", "no")


def test_a_folder_is_pinned_by_its_commit_and_its_server_where_it_has_them(source, monkeypatch):
    def requirement():
        return pin.with_pin("pandas\ntextmill[s3]==0.2\ntextmill-extras\n").splitlines()[1:]

    monkeypatch.setattr(pin, "PACKAGE", source.root / "src/textmill")
    commit = source.run("git", "rev-parse", "HEAD").strip()
    source.run("git", "remote", "add", "origin", "https://me:secret@example.org/textmill.git")
    assert requirement() == [f"textmill[s3] @ git+file://localhost{source.root}@{commit}", "pandas", "textmill-extras"]
    source.run("git", "update-ref", "refs/remotes/origin/main", "HEAD")
    assert requirement()[0] == f"textmill[s3] @ git+https://example.org/textmill.git@{commit}"
    (source.root / "stages/new.py").touch()
    assert requirement()[0] == f"textmill[s3] @ {source.root.as_uri()}"
