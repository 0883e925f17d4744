"""Every trained run through every interface, on one row, 100 rows and many rows of its test split.

The baseline of a command is `python -c "import torch"`, and that of a server or an export is the Python API.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import textmill
from benchmarks.serving import Predict, exported, served
from benchmarks.workspace import run
from textmill.config import read_params
from textmill.errors import UserError
from textmill.layout import model_dir, tokens_dir
from textmill.rows import read_column

LIMITS = {"textmill --help": 0.4, "no-op dvc repro": 3.0, "textmill predict, one line": 1.7}
"""In multiples of the baseline."""


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help="by default, one run of each kind and all those on real data")
    parser.add_argument("--no-server", action="store_true")
    options, runs = parser.parse_args(argv), read_params()["runs"]
    names = options.runs or [name for name in runs if not name.startswith(("sample-", "xor-perceptron"))]
    if missing := [name for name in names if not model_dir(name).exists()]:
        raise UserError(f"{', '.join(missing)}: not trained; run `dvc repro` first")
    baseline = _seconds(partial(run, [sys.executable, "-c", "import torch"]), 5)
    commands = {
        "textmill --help": ["textmill", "--help"],
        "no-op dvc repro": ["dvc", "repro", *(f"evaluate@{name}" for name in options.runs)],
    }
    multiples = {name: round(_seconds(partial(run, command), 3) / baseline, 2) for name, command in commands.items()}
    print(f"import torch: {baseline:.2f} s; in multiples of it: {multiples}", flush=True)
    rows = {name: _time_run(name, runs[name]["dataset"], not options.no_server) for name in names}
    multiples["textmill predict, one line"] = round(
        max(row["command line"][0] for row in rows.values()) / 1000 / baseline, 2
    )
    ratio = min(LIMITS[name] / multiples[name] for name in LIMITS)
    return {
        "ratio": round(ratio, 2),
        "import_torch_seconds": round(baseline, 2),
        "multiples": multiples,
        "milliseconds": rows,
    }


def _time_run(name: str, dataset: str, with_server: bool) -> dict[str, list[float]]:
    predictor = textmill.load(name)
    sizes = 1, 100, 1000 if predictor.task == "translation" else 20_000
    texts = list(islice(cycle(read_column(tokens_dir(dataset) / "test.parquet", "input")), sizes[-1]))
    rows: dict[str, list[float]] = {}
    with (
        TemporaryDirectory() as scratch,
        served(name) if with_server else nullcontext() as server,
        warnings.catch_warnings(action="ignore"),
    ):

        def command_line(lines: list[str]) -> None:
            Path(scratch, "in.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
            run(["textmill", "predict", name, Path(scratch, "in.txt")])

        interfaces: dict[str, Predict | None] = {"Python API": predictor.predict, "command line": command_line}
        interfaces |= {"MLflow server": server, "export": exported(name, predictor, Path(scratch, "export"))}
        for interface, predict in interfaces.items():
            if predict:
                repeats = (3, 1, 1) if predict is command_line else (21, 3, 3)
                timed = (
                    _seconds(partial(predict, texts[:size]), count) for size, count in zip(sizes, repeats, strict=True)
                )
                rows[interface] = [round(1000 * seconds, 2) for seconds in timed]
                cells = "".join(f"{ms:10.2f} ms for {size:<6}" for ms, size in zip(rows[interface], sizes, strict=True))
                print(f"{name:22}{interface:14}{cells}", flush=True)
    return rows


def _seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return median(seconds)
