"""Several processes and hosts, started by `dvc repro`."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest
from safetensors.torch import load_file
from torch.testing import assert_close

from tests.pipeline.project import Project
from tests.pipeline.test_faults import OFTEN, query


def weights(project):
    return load_file(project.root / "artifacts/runs/gru/model/weights.safetensors")


def test_two_ranks_match_one_process(project):
    """161 rows in batches of 16 leave a batch of one row, so one rank has none."""
    with project.params() as params:
        params["runs"]["gru"]["model"]["dropout"] = 0
        params["runs"]["gru"]["train"] |= {"precision": "float32", "device": "cpu"}
    project.repro("train@gru")
    alone, runs = weights(project), len(query(project, "SELECT * FROM runs"))
    with project.params() as params:
        params["runs"]["gru"]["train"]["processes"] = 2
    assert project.run("dvc", "repro", "train@gru").count("epoch 2/2") == 1
    assert_close(weights(project), alone, atol=1e-4, rtol=0)
    assert len(query(project, "SELECT * FROM runs")) == runs + 1


@pytest.fixture
def hosts():
    """Two network namespaces, joined by a cable."""
    names = [f"tm{os.getpid()}h{number}" for number in range(2)]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]], capture_output=True).returncode:
        pytest.skip("needs the right to make network namespaces")
    commands = [f"netns add {names[1]}", f"link add cable netns {names[0]} type veth peer cable netns {names[1]}"]
    for number, name in enumerate(names):
        commands += [
            f"-n {name} {part}"
            for part in (f"addr add 10.9.0.{number + 1}/24 dev cable", "link set cable up", "link set lo up")
        ]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        yield names
    finally:
        for name in names:
            for pid in subprocess.run(["ip", "netns", "pids", name], capture_output=True).stdout.split():
                os.kill(int(pid), signal.SIGKILL)
            subprocess.run(["ip", "netns", "delete", name])


def test_two_hosts_resume_after_one_is_killed(project, hosts, tmp_path):
    with project.params() as params:
        params["runs"]["gru"]["train"] |= {"hosts": 2, "coordinator": "10.9.0.1:29500", "epochs": 20, "device": "cpu"}
    projects = [project, Project(shutil.copytree(project.root, tmp_path / "second"))]

    def start_both():
        command = "dvc", "repro", "--force", "--single-item", "train@gru"
        return [
            one.start(
                "ip",
                "netns",
                "exec",
                name,
                *command,
                env=OFTEN | {"TEXTMILL_HOST": str(number), "GLOO_SOCKET_IFNAME": "cable"},
            )
            for number, (one, name) in enumerate(zip(projects, hosts, strict=True))
        ]

    def finish():
        processes = start_both()
        printed = [process.communicate(timeout=400)[0] for process in processes]
        assert [process.returncode for process in processes] == [0, 0], printed
        return printed[0]

    first, second = start_both()
    assert any(line.startswith("epoch 3/") for line in first.stdout)
    for process in [*psutil.Process(second.pid).children(recursive=True), second]:
        process.kill()
    second.communicate()
    printed = first.communicate(timeout=400)[0]
    assert first.returncode and "lost touch" in printed and "Traceback" not in printed, printed
    assert "Resuming from step" in finish()
    resumed = [one.digests("artifacts/runs/gru") for one in projects]
    finish()
    assert resumed[0] == resumed[1] == project.digests("artifacts/runs/gru")
