"""The commands between a first score and production, on NSMC rows with made-up ids, customers and dates, and `ngram`.

Each runs in a terminal, on one thread. `silence` is the longest time for which it showed nothing new, and `cpu` counts
the processes that it waited for. `ratio` is the most train stages that an audit costs, in CPU seconds.
"""

import csv
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.classification_sets import all_rows, data_parser, read_set
from benchmarks.workspace import environment, run
from textmill.errors import UserError

_COLUMNS = "--text Body --label Team --id Ticket --group Customer --time Opened"
_RUN = "t-ngram"


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, ["nsmc"])
    parser.add_argument("--rows", type=int, nargs="+", default=[3000, 150_000])
    parser.add_argument("--minutes", type=float, default=0.5, help="for `tune`")
    options = parser.parse_args(argv)
    rows = list(zip(*all_rows(read_set(options.data, options.sets[0])).values(), strict=True))
    rows = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    results = time_commands(rows, options.rows, options.minutes)
    ratio = max(found["audit"]["cpu"] / found["train stage"]["cpu"] for found in results.values())
    return {"rows": results, "ratio": round(ratio, 1)}


def time_commands(rows: Sequence[Any], counts: Sequence[int], minutes: float = 0.25) -> dict[int, Any]:
    """On files of so many of these texts with their labels. `minutes` is the time that `tune` gets."""
    results = {}
    for count in counts:
        print(f"{f'{count:,} rows':30}{'wall':>8}{'cpu':>8}{'silence':>8}")
        with TemporaryDirectory() as scratch:
            results[count] = _months(Path(scratch), [rows[at % len(rows)] for at in range(count)], minutes)
    return results


def _months(folder: Path, rows: list[Any], minutes: float) -> dict[str, dict[str, float]]:
    """Last month's file lacks the newest tenth of the rows."""
    project, results = folder / "project", {}
    env = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MLFLOW_TRACKING_URI": f"sqlite:///{project}/mlflow.db"}

    def measure(name: str, command: str) -> None:
        results[name] = figures = _in_terminal(command.split(), environment(env), project)
        print(f"  {name:28}" + "".join(f"{seconds:8.1f}" for seconds in figures.values()), flush=True)

    project.mkdir()
    measure("init", "textmill init .")
    _export(folder / "rows.csv", rows)
    measure("add", f"textmill add t ../rows.csv {_COLUMNS} --model ngram")
    _export(project / "data/t/rows.csv", rows[: len(rows) * 9 // 10])
    run(["dvc", "repro"], env, project)
    run(["git", "add", "-A"], cwd=project)
    run(["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org", "commit", "-m."], cwd=project)
    measure("promote", f"textmill promote {_RUN}")
    _export(project / "data/t/rows.csv", rows)
    run(["dvc", "repro"], env, project)
    measure("compare with a commit", f"textmill compare {_RUN} {_RUN}@HEAD")
    measure("compare with an alias", f"textmill compare {_RUN} {_RUN}@production")
    measure("predict --explain", f"textmill predict {_RUN} ../rows.csv --explain -o ../explained.csv")
    measure("package", f"textmill package {_RUN} ../package")
    for command in "check", "sync", "upgrade":
        measure(command, f"textmill {command}")
    measure("audit", f"textmill audit {_RUN}")
    measure("train stage", f"python -m stages.train {_RUN}")
    params = project / "params.yaml"
    params.write_text(params.read_text(encoding="utf-8").replace("evaluate: {}", "evaluate: {folds: 5}"), "utf-8")
    measure("repro with five folds", "dvc repro")
    measure("tune", f"textmill tune {_RUN} --minutes {minutes}")
    measure("eject", "textmill eject ngram mine")
    return results


def _export(file: Path, rows: list[Any]) -> None:
    with file.open("w", encoding="utf-8", newline="") as out:
        table = csv.writer(out)
        table.writerow(["Ticket", "Customer", "Opened", "Body", "Team"])
        for at, row in enumerate(rows):
            table.writerow([f"T-{at}", f"C-{at // 3}", f"{date(2020, 1, 13) + timedelta(at // 60):%d/%m/%Y}", *row])


def _in_terminal(command: list[str], env: dict[str, str], folder: Path) -> dict[str, float]:
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    moments, shown = [time.perf_counter()], b""
    process = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal)
    os.close(terminal)
    with suppress(OSError), open(screen, "rb", 0) as reader:  # Linux ends a terminal's output with an error.
        while text := reader.read(1 << 16):
            shown += text
            moments.append(time.perf_counter())
    _, status, usage = os.wait4(process.pid, 0)
    moments.append(time.perf_counter())
    if status:
        raise UserError(f"{' '.join(command)} failed:\n{shown[-3000:].decode(errors='replace')}")
    seconds = moments[-1] - moments[0], usage.ru_utime + usage.ru_stime, np.diff(moments).max()
    return {name: round(float(value), 1) for name, value in zip(("wall", "cpu", "silence"), seconds, strict=True)}
