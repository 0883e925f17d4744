"""DVC's experiments, and what they may not do to the user's files."""

import shutil
import sqlite3
from contextlib import closing

from tests.evaluation.projects import labelled
from tests.pipeline.project import Project

GIT_USER = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def query(project, sql):
    with closing(sqlite3.connect(project.root / "mlflow.db")) as db:
        return db.execute(sql).fetchall()


def test_queued_variants_are_tracked_compared_and_applied(project, tmp_path):
    def dvc(*arguments):
        return project.run("dvc", *arguments, env=GIT_USER | {"DVC_SITE_CACHE_DIR": str(tmp_path / "site")})

    def current():
        return query(project, "SELECT version FROM registered_model_aliases WHERE name = 'mlp'")

    dvc("exp", "run", "--queue", "evaluate@mlp", "-n", "slow", "-S", "runs.mlp.train.lr=0.000001")
    dvc("exp", "run", "--queue", "evaluate@mlp", "-n", "wild", "-S", "runs.mlp.train.lr=1e30")
    project.start("dvc", "exp", "run", "--run-all", "--jobs", "2", env=GIT_USER).communicate()
    tagged = "SELECT value, status FROM runs JOIN tags USING (run_uuid) WHERE key = 'dvc.experiment' ORDER BY value"
    assert query(project, tagged) == [("slow", "FINISHED"), ("wild", "FAILED")]
    assert ("1e-06",) in query(project, "SELECT value FROM params WHERE key = 'train.lr'")
    assert current() == [(1,)]
    assert "data/notes" not in project.run("git", "log", "--all", "--name-only")

    assert "loss" in dvc("metrics", "diff", "HEAD", "slow")
    dvc("plots", "diff", "HEAD", "slow")
    assert "valid_loss" in (project.root / "dvc_plots/index.html").read_text()
    assert len(list(project.root.glob("dvc_plots/static/*confusion.png"))) == 2
    dvc("exp", "apply", "slow")
    project.run("textmill", "sync")
    assert current() == [(2,)]


def test_applying_an_experiment_keeps_edited_and_new_files(project):
    project.run("dvc", "exp", "run", "fetch@notes", "-n", "old", "-S", "runs.mlp.train.seed=2", env=GIT_USER)
    project.write_rows("notes", "test", labelled(["yes", "no"], 9, 5))
    (project.root / "data/notes/more.csv").write_text("new")
    mine = project.digests("data")
    for _ in "before DVC has seen the files", "after":
        project.run("dvc", "exp", "apply", "old", env=GIT_USER)
        assert project.digests("data") == mine
        project.repro("fetch@notes")
        assert project.digests("data") == mine


def test_a_teammates_new_data_arrives_and_nothing_of_ones_own_is_lost(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "shelf", str(tmp_path / "remote"))
    (project.root / "data/notes/private.csv").write_text("Withdrawn later.")
    project.repro("fetch")
    project.commit()
    project.run("dvc", "push")
    project.run("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert clone.repro() == set() and clone.run("git", "status", "--porcelain") == ""
    old = (clone.root / "data/notes/test.csv").read_bytes()

    (project.root / "data/notes/private.csv").unlink()
    for source in "notes", "pairs":
        project.write_rows(source, "test", [("one", "yes")])
    project.repro("fetch")
    project.commit()
    project.run("dvc", "push")
    clone.write_rows("pairs", "test", [("my own edit", "Eins")])
    clone.run("git", "pull", "--quiet")
    clone.run("dvc", "pull")
    assert clone.repro("fetch") == {"fetch@pairs"}
    assert clone.digests("data/notes") == project.digests("data/notes")
    assert [path.read_bytes() for path in clone.root.glob("data/.replaced/*/notes/test.csv")] == [old]
    assert len(list(clone.root.glob("data/.replaced/*/notes/private.csv"))) == 1
    assert "my own edit" in (clone.root / "data/pairs/test.csv").read_text()

    clone.commit()
    mine = clone.digests("data/pairs")
    for lost in "artifacts", "data/pairs":
        shutil.rmtree(clone.root / lost)
        clone.repro("check")
        assert clone.digests("data/pairs") == mine

    (clone.root / "data/notes/valid.csv").unlink()
    assert "no file data/notes/valid.csv" in clone.run("dvc", "repro", fails=True)
