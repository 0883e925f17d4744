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


@pytest.mark.parametrize(("origin", "pull_request"), [("wheel", False), ("git", True)])
def test_a_fresh_clone_runs_the_workflow_of_a_project_in_a_subfolder(tmp_path, source, origin, pull_request):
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
    rows = "../../data/export/rows.csv", "--text=a", "--label=b"
    project.run("textmill", "add", "notes", *rows, "--model=ngram", env=author)
    shutil.rmtree(repository.root / "data")
    project.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "remote", env=author)
    if pull_request:
        project.run("dvc", "repro", env=author)
    project.run("dvc", "push", env=author)
    repository.commit()
    assert "rows.csv" not in repository.run("git", "ls-files")
    if pull_request:  # It spoils one run and adds another. The base's model is only in the remote.
        runner["GITHUB_BASE_REF"] = "<b>|$(base)"
        repository.run("git", "branch", runner["GITHUB_BASE_REF"])
        project.write_rows("notes", "rows", labelled(["yes", "no"], 400, 1))
        with project.params() as params:
            params["runs"]["added"] = params["runs"]["notes-ngram"]
            params["runs"]["notes-ngram"] = params["runs"]["added"] | {"evaluate": {"threshold": 1}}
        project.run("dvc", "repro", "check", env=author)
        project.run("dvc", "push", env=author)
        repository.commit()

    repository.run("git", "clone", "--quiet", ".", tmp_path / "clone")
    job = YAML(typ="safe").load(tmp_path / "clone/.github/workflows/textmill-ml-tickets.yml")["jobs"]["reproduce"]
    assert job["steps"][0]["with"] == {"fetch-depth": 0}  # As the clone here has every branch.
    clone = Project(tmp_path / "clone" / job["defaults"]["run"]["working-directory"])
    runner |= {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    *earlier, comparing = (step["run"] for step in job["steps"] if "run" in step)
    for command in earlier:  # torch is there already, so no other index is asked.
        clone.run("bash", "-ec", command, env=runner)
    clone.run("bash", "-ec", comparing, env={"GITHUB_BASE_REF": ""} | runner, fails=pull_request)
    summary = (tmp_path / "summary.md").read_text()
    assert "results/notes-ngram/metrics.json" in summary
    if pull_request:
        assert r"| notes-ngram\@origin/&lt;b&gt;\|\$(base) | " in summary and "<b>" not in summary
        assert "a real loss" in summary and "added is new" in summary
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
