import shutil
import subprocess
from pathlib import Path

import yaml

from tests.tracking.servers import all_runs
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

ROOT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_experiments_plots_and_a_fresh_clone(project, tmp_path, monkeypatch):
    for folder in "src", "stages", "data/vectors":
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    Path(".dvc").mkdir()
    for file in "dvc.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore":
        shutil.copy(ROOT / file, file)
    Path("params.yaml").write_text(yaml.safe_dump(yaml.safe_load(Path("params.yaml").read_text())))
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    run("git", "init", "-q")
    run("git", "config", "user.name", "test")
    run("git", "config", "user.email", "test@example.org")
    run("dvc", "remote", "add", "-d", "shelf", str(tmp_path / "remote"))
    run("dvc", "commit", "-f")
    run("git", "add", "-A")
    run("git", "commit", "-qm", "Start")
    assert run("git", "ls-files", "results").split() == ["results/r/metrics.json", "results/s-data/dataset.json"]
    list(sync(["r"]))

    run("dvc", "exp", "run", "--queue", "-n", "slow", "-S", "runs.r.train.lr=0.000001")
    run("dvc", "exp", "run", "--queue", "-n", "wild", "-S", "runs.r.train.lr=1e30")
    # Each variant has its own copy of the code.
    Path("src/textmill/evaluation/job.py").rename("job.py")
    subprocess.run(["dvc", "exp", "run", "--run-all", "--jobs", "2"], capture_output=True)
    Path("job.py").rename("src/textmill/evaluation/job.py")
    first, *others = all_runs()
    variant, failed = sorted(others, key=lambda other: other.data.tags["dvc.experiment"])
    assert failed.info.status == "FAILED"
    assert (variant.info.status, variant.data.params["train.lr"]) == ("FINISHED", "1e-06")
    assert variant.data.tags["mlflow.source.git.commit"] == run("git", "rev-parse", "HEAD").strip()
    assert variant.data.metrics["loss"] > first.data.metrics["loss"]
    client = Store().client
    assert client.list_artifacts(variant.info.run_id)
    assert int(client.get_model_version_by_alias("r", "current").version) == 1

    assert "loss" in run("dvc", "metrics", "diff", "HEAD", "slow")
    run("dvc", "plots", "diff", "HEAD", "slow")
    assert "valid_loss" in Path("dvc_plots/index.html").read_text()
    assert len(list(Path("dvc_plots/static").glob("*confusion.png"))) == 2

    run("dvc", "push")
    run("dvc", "exp", "apply", "slow")
    assert list(sync(["r"])) == [("r", "2", [])]
    assert int(client.get_model_version_by_alias("r", "current").version) == 2
    assert len(all_runs()) == 3

    run("git", "clone", "-q", ".", str(tmp_path / "clone"))
    monkeypatch.chdir(tmp_path / "clone")
    assert list(sync(["r"])) == [("r", None, [])]
    run("dvc", "pull")
    assert list(sync(["r"])) == [("r", "1", [])]
    assert all_runs()[0].data.metrics == first.data.metrics
