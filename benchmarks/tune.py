"""`textmill tune` on `ngram` beside fastText's autotune, with equal time, rows and threads: accuracy on the test split.

Both search on the same validation rows, and then train once more on the training and validation rows together.
`lead` is the smallest of our leads, in points.
"""

import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.classification_sets import SETS, Splits, data_parser, read_set
from benchmarks.peers import FASTTEXT, peer_python
from benchmarks.workspace import ALLOCATOR, run
from textmill.files import read_json
from textmill.workspace.params import read_params


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, ["trec", "sst2", "banking77"])
    parser.add_argument("--seconds", type=int, default=60, help="for each search")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args(argv)
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(options.threads))
    results = {}
    for name in options.sets:
        ours = _ours(options.data / name, name, options.seconds, threads)
        print(f"{name:12}accuracy    search       CPU\n{_line('textmill', ours)}", flush=True)
        theirs = _theirs(read_set(options.data, name), options.seconds, options.threads, threads)
        print(_line("fastText", theirs), flush=True)
        results[name] = {"textmill": ours, "fastText": theirs}
    leads = [one["textmill"]["accuracy"] - one["fastText"]["accuracy"] for one in results.values()]
    return {"sets": results, "seconds": options.seconds, "threads": options.threads, "lead": round(100 * min(leads), 2)}


def _line(who: str, row: dict[str, Any]) -> str:
    times = "".join(f"{row[key]:8.1f} s" for key in ("search_seconds", "cpu_seconds"))
    return f"  {who:10}{row['accuracy']:8.2%}{times}  {row['settings']}"


def _ours(folder: Path, name: str, seconds: int, threads: dict[str, str]) -> dict[str, Any]:
    """The real commands in a new project. Our time includes the start of the process, and MLflow."""
    entry, ours = SETS.get(name, SETS["trec"]), f"{name}-ngram"
    flags = [f"--{key}={entry[key]}" for key in ("text", "label")]
    flags += [f"--{split}={(folder / entry[split]).resolve()}" for split in ("valid", "test") if split in entry]
    with TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        env = threads | {"MLFLOW_TRACKING_URI": f"sqlite:///{project}/mlflow.db"}
        run(["textmill", "init", project])
        run(["textmill", "add", name, (folder / entry["train"]).resolve(), *flags, "--model=ngram"], cwd=project)
        run(["dvc", "repro"], env, project)
        started, used = time.perf_counter(), _children_cpu()
        print(run(["textmill", "tune", ours, f"--minutes={seconds / 60}"], env, project), file=sys.stderr)
        spent, used = time.perf_counter() - started, _children_cpu() - used
        run(["dvc", "repro"], env, project)
        before, after = (read_json(project / "results" / one / "metrics.json") for one in (ours, f"{ours}-tuned"))
        tuned = read_params(project / "params.yaml")["runs"][f"{ours}-tuned"]
    return {
        "accuracy": after["accuracy"],
        "untuned_accuracy": before["accuracy"],
        "search_seconds": round(spent, 1),
        "cpu_seconds": round(used, 1),
        "settings": tuned["model"] | tuned["train"],
    }


def _children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def _theirs(splits: Splits, seconds: int, count: int, threads: dict[str, str]) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        (job := Path(scratch, "job.json")).write_text(json.dumps([splits, seconds, count]))
        command: list[str | Path] = [peer_python(*FASTTEXT), "-m", "benchmarks.tune_peer", job]
        printed = run(command, ALLOCATOR | threads, Path(__file__).parents[1])
    return dict(json.loads(printed.splitlines()[-1]))
