"""From a user's files to tracked models, in a new project, with the time of each stage."""

import json
import re
import subprocess
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch

from benchmarks import interface_peers
from benchmarks.interface_data import Task
from benchmarks.peers import CTRANSLATE2, FASTTEXT, HUGGING_FACE, peer_python
from benchmarks.workspace import ALLOCATOR, environment, run
from textmill.errors import UserError
from textmill.files import read_json
from textmill.pipeline.fingerprints import STAGES
from textmill.workspace.layout import results_dir
from textmill.workspace.params import read_params


def add_tasks(tasks: dict[str, Task], small: bool) -> None:
    """In the current folder. Every setting is the default but a translator's epochs."""
    run(["textmill", "init", "."])
    for name, task in tasks.items():
        task.write(files := Path("..", name), small)
        first, *others = task.peers
        run(["textmill", "add", name, files / "train.csv", f"--test={files}/test.csv", *task.flags, f"--model={first}"])
        for kind in others:
            run(["textmill", "add", name, f"--model={kind}"])
    params = read_params()
    for name, task in tasks.items():
        for kind in task.peers:
            params["runs"][f"{name}-{kind}"]["train"]["epochs"] = task.epochs
    Path("params.yaml").write_text(json.dumps(params))


def time_pipelines(tasks: dict[str, Task]) -> dict[str, dict[str, Any]]:
    """For each kind: its stages' seconds within one `dvc repro`, and its peer's from the files to a scored model.

    One check serves every run, and counts in full for each. A peer that translates is not trained.
    """
    seconds, runs, rows = _stage_seconds(), read_params()["runs"], {}
    for name, task in tasks.items():
        for kind, peer in task.peers.items():
            entries = [name, *[runs[f"{name}-{kind}"]["dataset"]] * 3, *[f"{name}-{kind}"] * 2]
            row: dict[str, Any] = {"check": seconds["check"]} | {
                stage: seconds[f"{stage}@{entry}"] for stage, entry in zip(STAGES, entries, strict=True)
            }
            metrics = read_json(results_dir(f"{name}-{kind}") / "metrics.json")
            rows[kind] = row | {
                "all": sum(row.values()),
                "score": metrics.get("bleu") or 100 * metrics.get("accuracy", 0),
            }
            if "accuracy" in metrics:
                started = time.perf_counter()
                accuracy = float(ask_peer(name, peer, "train").splitlines()[-1])
                rows[kind] |= {"peer": time.perf_counter() - started, "peer_score": 100 * accuracy}
    return rows


def python_of(peer: str) -> Path:
    if peer in ("sentence-transformers", "transformers"):
        return peer_python(*HUGGING_FACE)
    return peer_python(*(CTRANSLATE2 if peer == "CTranslate2" else FASTTEXT))


def ask_peer(task: str, peer: str, job: str, *files: Path) -> str:
    """It works in the folder of the task's files."""
    python = python_of(peer)
    # On few threads fastText reads weights that it never wrote, unless new memory is zeroed.
    zeroed = {"MALLOC_PERTURB_": "255"} if (peer, job) == ("fastText", "train") else {}
    settings = ALLOCATOR | zeroed | {"THREADS": str(torch.get_num_threads())}
    return run([python, "-P", interface_peers.__file__, peer, job, *files], settings, Path("..", task))


def _stage_seconds() -> dict[str, float]:
    """From DVC's announcement of a stage to its next, so with its own hashing and its lock file."""
    starts, printed = [], []
    unbuffered = environment({"PYTHONUNBUFFERED": "1"})
    with subprocess.Popen(
        ["dvc", "repro"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=unbuffered
    ) as dvc:
        for line in dvc.stdout or ():
            printed.append(line)
            if stage := re.match(r"Running stage '(.*)'", line):
                starts.append((stage[1], time.perf_counter()))
    if dvc.returncode:
        raise UserError(f"dvc repro failed:\n{''.join(printed[-30:])}")
    return {name: end - start for (name, start), (_, end) in pairwise([*starts, ("", time.perf_counter())])}
