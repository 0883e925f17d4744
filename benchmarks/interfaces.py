"""Every stage, command and kind of model through every interface, on small and large files, each kind beside a peer.

`ratio` is the least by which the commands' fixed costs stay within their limits.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import textmill
from benchmarks.commands import time_commands
from benchmarks.interface_data import TASKS, Task
from benchmarks.interface_peers import milliseconds, time_sizes
from benchmarks.interface_stages import add_tasks, ask_peer, python_of, time_pipelines
from benchmarks.serving import exported, served
from benchmarks.workspace import environment, run
from textmill.runtime.kinds import BUILT_IN

LIMITS = {"textmill --help": 0.4, "no-op dvc repro": 3.0} | {
    f"one-line predict, {kind}": 0.4 if kind in ("ngram", "transformer") else 1.7 for kind in BUILT_IN
}
"""In multiples of `python -c "import torch"`."""
_IMPORT_TORCH = [sys.executable, "-c", "import torch"]


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    chosen = {name: TASKS[name]() for name in parser.parse_args(argv).tasks}
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # These runs belong in no real store.
    for task in chosen.values():
        for peer in task.peers.values():
            python_of(peer)
    stages: dict[str, Any] = {}
    predictions: dict[str, Any] = {}
    multiples = {"textmill --help": _multiple(["textmill", "--help"])}
    if subprocess.run(["dvc", "status", "--quiet"], env=environment({})).returncode == 0:
        multiples["no-op dvc repro"] = _multiple(["dvc", "repro"])
    for size in "small", "large":
        with TemporaryDirectory() as scratch:
            (project := Path(scratch, "project")).mkdir()
            with chdir(project):
                add_tasks(chosen, size == "small")
                stages[size] = _shown(f"Seconds on the {size} files", time_pipelines(chosen))
                if size == "large":
                    for name, task in chosen.items():
                        predictions |= _shown(f"Milliseconds for 1 / 100 / {task.many:,} rows", _predict(name, task))
                        for kind in task.peers:
                            multiples[f"one-line predict, {kind}"] = _multiple(_one_line(name, kind))
                    multiples["no-op dvc repro"] = multiples.get("no-op dvc repro") or _multiple(["dvc", "repro"])
    print(f"In multiples of importing torch: {multiples}")
    return {
        "ratio": round(min(LIMITS[name] / multiple for name, multiple in multiples.items()), 2),
        "command_seconds": time_commands(chosen["text"].rows, chosen["text"].sizes) if "text" in chosen else {},
        "import_torch_seconds": round(milliseconds(partial(run, _IMPORT_TORCH)) / 1000, 2),
        "multiples": multiples,
        "stage_seconds": stages,
        "predict_milliseconds": predictions,
    }


def _predict(name: str, task: Task) -> dict[str, dict[str, list[float]]]:
    """For each kind and each peer, the times of each of its interfaces."""
    lines, rows = task.lines(), {}
    batches = [lines[-1:], lines[-100:], lines]
    files = [Path("..", name, f"{len(batch)}.txt").resolve() for batch in batches]
    for file, batch in zip(files, batches, strict=True):
        file.write_text("".join(f"{line}\n" for line in batch), encoding="utf-8")
    for kind in task.peers:
        run_name = f"{name}-{kind}"
        predictor = textmill.load(run_name)
        with warnings.catch_warnings(action="ignore"):  # Of texts that are translated in parts.
            row = {"Python": time_sizes(predictor.predict, batches)}
        row["command"] = [milliseconds(partial(run, ["textmill", "predict", run_name, file])) for file in files]
        with served(run_name) as server:
            row["server"] = time_sizes(server, batches)
        if export := exported(run_name, predictor, Path("..", name, "CTranslate2" if kind == "transformer" else kind)):
            row["export"] = time_sizes(export, batches)
        rows[kind] = row
    for peer in dict.fromkeys(task.peers.values()):
        rows[peer] = {
            "Python": json.loads(ask_peer(name, peer, "time", *files).splitlines()[-1]),
            "command": [milliseconds(partial(ask_peer, name, peer, "predict", file)) for file in files],
        }
    return rows


def _one_line(name: str, kind: str) -> list[str]:
    return ["textmill", "predict", f"{name}-{kind}", f"../{name}/1.txt"]


def _multiple(command: list[str]) -> float:
    """The median of five ratios, each of two commands in turn, since a machine's speed drifts."""
    ratios = [milliseconds(partial(run, command), 1) / milliseconds(partial(run, _IMPORT_TORCH), 1) for _ in range(5)]
    return round(sorted(ratios)[2], 2)


def _shown(title: str, rows: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Print a table, and return it with its figures rounded."""
    import pandas

    def short(cell: Any) -> Any:
        return list(map(short, cell)) if isinstance(cell, list) else float(f"{cell:.3g}")

    def text(cell: Any) -> str:
        return " / ".join(map(text, cell)) if isinstance(cell, list) else f"{cell:g}"

    rounded = {name: {column: short(cell) for column, cell in row.items()} for name, row in rows.items()}
    table = pandas.DataFrame(
        {name: {column: text(cell) for column, cell in row.items()} for name, row in rounded.items()}
    )
    print(f"{title}\n{table.T.fillna('').to_string()}\n", flush=True)
    return rounded
