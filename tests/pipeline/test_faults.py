"""Real signals, sent to real processes."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing, suppress

import psutil
import pytest
from ruamel.yaml import YAML

OUTPUTS = "artifacts/sources", "artifacts/datasets", "artifacts/runs", "results"
OFTEN = {"TEXTMILL_CHECKPOINT_SECONDS": "0.02"}


def query(project, sql):
    with closing(sqlite3.connect(project.root / "mlflow.db")) as db:
        return db.execute(sql).fetchall()


def in_a_stage(dvc):
    with suppress(psutil.Error):
        return any("stages." in " ".join(child.cmdline()) for child in psutil.Process(dvc.pid).children())
    return False


def signal_after(process, sign, delay, number):
    """Signal the whole group, `delay` seconds after a line that holds `sign`. Returns all that it printed.

    Between stages DVC rewrites its own files in place, so no signal is sent if the stage has ended by then.
    """
    printed = ""
    for line in process.stdout:
        printed += line
        if sign in line:
            time.sleep(delay)
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGSTOP)
                if in_a_stage(process):
                    os.killpg(process.pid, number)
                os.kill(process.pid, signal.SIGCONT)
            break
    return printed + process.communicate()[0]


def forget(project, stage):
    """Make DVC believe that the stage never ran."""
    lock = YAML().load(project.root / "dvc.lock")
    lock["stages"].pop(stage, None)
    YAML().dump(lock, project.root / "dvc.lock")


def test_twenty_kills_change_no_byte(project):
    with project.params() as params:
        params["runs"]["gru"]["train"]["epochs"] = 40
    project.repro("evaluate@gru")
    expected = project.digests(*OUTPUTS)
    for folder in "mlruns", "artifacts/journals":
        shutil.rmtree(project.root / folder)
    (project.root / "mlflow.db").unlink()
    rng, printed = random.Random(0), ""
    early = ["fetch@pairs", "tokenize@pieces", "vocab@pieces", "numericalize@pieces"]
    plan = [(stage, "> python", 0.4) for stage in early * 2]
    plan += [("train@gru", "epoch ", 0.25)] * 6 + [("train@gru", "> python", 2)] * 2
    plan += [("evaluate@gru", "> python", 3)] * 2 + [("evaluate@gru", "report.html", 0.6)] * 2
    for stage, sign, longest in plan:
        for _ in range(2 if sign == "report.html" else 10):
            shutil.rmtree(project.root / ".dvc/cache/runs", ignore_errors=True)
            forget(project, stage)
            process = project.start("dvc", "repro", stage, env=OFTEN)
            own = f"{sign} -m stages.{stage.split('@')[0]}" if sign == "> python" else sign
            printed += signal_after(process, own, rng.uniform(0, longest), signal.SIGKILL)
            if process.returncode == -signal.SIGKILL:
                break
            assert process.returncode == 0, printed
            longest *= 0.7
        assert process.returncode == -signal.SIGKILL or sign == "report.html"  # After that line, little may be left.
    project.repro()
    project.run("textmill", "sync")
    assert project.digests(*OUTPUTS) == expected and "Resuming from step" in printed
    assert query(project, "SELECT status FROM runs WHERE name = 'gru'") == [("FINISHED",)]


def test_ctrl_c_leaves_nothing_half_written(project):
    with project.params() as params:
        params["runs"]["gru"]["train"]["epochs"] = 5000
    printed = signal_after(project.start("dvc", "repro", "train@gru"), "Training gru", 1, signal.SIGINT)
    assert "interrupted" in printed and "Traceback" not in printed
    assert not (project.root / "artifacts/runs/gru").exists() and not list(project.root.rglob("*.partial"))
    assert ("RUNNING",) not in query(project, "SELECT status FROM runs")


@pytest.mark.parametrize(
    ("stage", "entry"),
    [
        ("fetch", "pairs"),
        ("tokenize_text", "pieces"),
        ("vocab", "pieces"),
        ("numericalize", "pieces"),
        ("train", "gru"),
        ("evaluate", "gru"),
    ],
)
def test_a_write_that_fails_is_one_message_and_spoils_nothing(project, stage, entry):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    before = project.digests(*OUTPUTS)
    printed = project.run("python", "-B", "-m", f"stages.{stage}", entry, preexec_fn=no_room, fails=True)
    assert "error: " in printed and "too large" in printed
    assert project.digests(*OUTPUTS) == before


def test_a_nan_loss_registers_no_model(project):
    versions = query(project, "SELECT COUNT(*) FROM model_versions")
    with project.params() as params:
        params["runs"]["gru"]["train"] |= {"lr": 1e38, "optimizer": "sgd", "clip": None}
    assert "the loss became NaN" in project.run("dvc", "repro", fails=True)
    assert query(project, "SELECT COUNT(*) FROM model_versions") == versions
    assert query(project, "SELECT status FROM runs ORDER BY start_time")[-1] == ("FAILED",)
