"""The train stage beside one busy process, against the same alone. `ratio` is the worst run's."""

import argparse
import subprocess
import sys
import time
from typing import Any

from benchmarks.workspace import reproduce, run
from textmill.workspace.layout import model_dir

_RUNS = ["sample-pairs-gru", "sample-pairs-transformer", "sample-reviews-textcnn", "digits-conv2d"]


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", default=_RUNS)
    results = {}
    for name in parser.parse_args(argv).runs:
        reproduce(f"train@{name}", model_dir(name))
        alone = _train_seconds(name)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                beside = _train_seconds(name)
            finally:
                busy.kill()
        results[name] = {"alone": round(alone, 1), "beside": round(beside, 1), "ratio": round(beside / alone, 2)}
        print(name, results[name], flush=True)
    return {"runs": results, "ratio": max(one["ratio"] for one in results.values())}


def _train_seconds(name: str) -> float:
    started = time.perf_counter()
    run([sys.executable, "-m", "stages.train", name])
    return time.perf_counter() - started
