import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import psutil
import pytest

from tests.evaluation.projects import change, result
from tests.tracking.servers import all_runs, dump, fetch, free_port, serving, until
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

pytestmark = pytest.mark.usefixtures("project")
REPLAY = """
import json, sys
from contextlib import closing
from textmill.errors import UserError, exit_on_user_error
from textmill.tracking.recorder import Recorder

record = json.load(open("artifacts/runs/r/run.json"))
with exit_on_user_error(), closing(Recorder()) as recorder, recorder.following(record, "s", "cpu") as log:
    for row in record["history"]:
        log({"valid_loss": row["valid_loss"], "epoch_seconds": 1.5}, row["epoch"])
        if sys.stdin.readline() == "fail\\n":
            raise UserError("the loss became NaN")
    assert "mlflow" not in sys.modules
"""


def training():
    """Plays the run's training again, an epoch for each line of input."""
    return subprocess.Popen([sys.executable, "-c", REPLAY], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def first_epoch():
    return until(
        lambda: [run for run in all_runs() if "valid_loss" in run.data.metrics and run.info.status == "RUNNING"]
    )[0]


def epochs(run, name):
    return sorted(point.step for point in Store().client.get_metric_history(run.info.run_id, name))


def test_one_run_through_failures_kills_and_the_finish():
    with training() as process:
        started = first_epoch()
        assert list(sync([])) == []
        assert all_runs()[0].info.status == "RUNNING"
        assert process.communicate("fail\n")[1] == "error: the loss became NaN\n"
    assert all_runs()[0].info.status == "FAILED"
    assert not Store().client.search_registered_models()

    for sent in signal.SIGINT, signal.SIGKILL:
        with training() as process:
            first_epoch()
            process.send_signal(sent)
            until(lambda: all_runs()[0].info.status == "KILLED")

    with training() as process:  # As in a power cut, nobody is left to tell.
        first_epoch()
        (follower,) = psutil.Process(process.pid).children()
        follower.kill()
        process.kill()
    assert all_runs()[0].info.status == "RUNNING"
    list(sync([]))
    assert all_runs()[0].info.status == "KILLED"

    assert training().communicate("")[1] == ""
    (run,) = all_runs()
    assert (run.info.run_id, run.info.status) == (started.info.run_id, "FINISHED")
    assert epochs(run, "valid_loss") == epochs(run, "epoch_seconds") == [1, 2, 3]


def stage(name, **options):
    done = subprocess.run([sys.executable, "-m", f"stages.{name}", "r"], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_the_stages_leave_nothing_for_a_later_sync():
    assert stage("train") == ""
    (run,) = all_runs()
    assert (run.info.status, "accuracy" in run.data.metrics) == ("FINISHED", False)
    assert not Store().client.search_registered_models()
    assert stage("evaluate") == ""
    assert {"accuracy", "train_seconds", "evaluate_seconds"} <= all_runs()[0].data.metrics.keys()
    before = dump()
    assert list(sync(["r"])) == [("r", "1", [])]
    assert stage("train") == ""
    assert dump() == before


def test_an_experiments_copy_reports_to_the_workspace_and_moves_no_alias(project, tmp_path):
    list(sync(["r"]))
    copy = shutil.copytree(project, tmp_path / "copy", ignore=shutil.ignore_patterns("ml*"))
    with chdir(copy):
        change("r", "train", seed=2)
    env = os.environ | {"DVC_ROOT": str(project), "DVC_EXP_NAME": "variant"}
    assert stage("train", cwd=copy, env=env) == stage("evaluate", cwd=copy, env=env) == ""
    assert [run.data.tags.get("dvc.experiment") for run in all_runs()] == [None, "variant"]
    client = Store().client
    assert len(client.search_model_versions()) == 2
    assert int(client.get_model_version_by_alias("r", "current").version) == 1
    assert not list(copy.glob("ml*"))


def test_the_stages_succeed_on_a_damaged_store_and_say_why():
    Path("mlflow.db").write_bytes(b"not a database" * 100)
    for name in "train", "evaluate":
        assert "is damaged" in stage(name)


def test_a_server_that_never_answers_costs_nothing(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent, monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
        process = training()
        assert "`textmill sync`" in process.communicate("", timeout=600)[1]
    assert process.returncode == 0
    list(sync(["r"]))
    assert epochs(all_runs()[0], "epoch_seconds") == [1, 2, 3]


def test_a_team_server_that_dies_midway(tmp_path, template, monkeypatch):
    import mlflow

    port = free_port()
    (tmp_path / "team.db").write_bytes((template / "mlflow.db").read_bytes())
    store = ["--backend-store-uri", f"sqlite:///{tmp_path}/team.db", "--artifacts-destination", f"{tmp_path}/files"]
    server = ["mlflow", "server", *store, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "300")
    with serving(server, port, env=env):
        process = training()
        started = first_epoch()
    process.communicate("")
    assert process.returncode == 0
    assert "does not answer" in stage("evaluate")

    with serving(server, port, env=env):
        assert list(sync(["r"])) == list(sync(["r"])) == [("r", "1", [])]
        (run,) = all_runs()
        assert (run.info.run_id, run.info.status) == (started.info.run_id, "FINISHED")
        assert epochs(run, "valid_loss") == [1, 2, 3]
        assert run.data.metrics["accuracy"] == result("r", "metrics.json")["accuracy"]
        assert run.data.metrics["evaluate_seconds"] > 0
        assert list((tmp_path / "files").rglob("report.html"))
        assert mlflow.pyfunc.load_model("models:/r@current").predict([[2, 2, 2]]) == ["high"]


def test_the_ui_syncs_and_listens_on_loopback_only():
    port = free_port()
    with serving([sys.executable, "-c", f"from textmill.cli.ui import ui; ui({port})"], port) as server:
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        assert {link.laddr.ip for process in family for link in process.net_connections()} == {"127.0.0.1"}
        assert family[-1].environ()["MLFLOW_DISABLE_TELEMETRY"] == "true"
        (run,) = all_runs()
        assert fetch(f"http://127.0.0.1:{port}/get-artifact?path=report.html&run_uuid={run.info.run_id}").status == 200
