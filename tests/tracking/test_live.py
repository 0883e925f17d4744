import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.evaluation.projects import result
from tests.tracking.servers import all_runs, fetch, free_port, serving, until
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

pytestmark = pytest.mark.usefixtures("project")
REPLAY = """
import json, sys
from textmill.errors import UserError, exit_on_user_error
from textmill.tracking.live import LiveRun

record = json.load(open("artifacts/runs/r/run.json"))
with exit_on_user_error(), LiveRun().following(record, "s", "cpu") as log:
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
        (reporter,) = psutil.Process(process.pid).children()
        reporter.kill()
        process.kill()
    assert all_runs()[0].info.status == "RUNNING"
    list(sync([]))
    assert all_runs()[0].info.status == "KILLED"

    assert training().communicate("")[1] == ""
    (run,) = all_runs()
    assert (run.info.run_id, run.info.status) == (started.info.run_id, "FINISHED")
    assert epochs(run, "valid_loss") == epochs(run, "epoch_seconds") == [1, 2, 3]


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
    evaluation = subprocess.run([sys.executable, "-m", "stages.evaluate", "r"], capture_output=True, text=True)
    assert evaluation.returncode == 0
    assert "`textmill sync`" in evaluation.stderr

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
