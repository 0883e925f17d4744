"""Each stage's time and peak memory on NSMC and Multi30k, as they are and at ten times their rows."""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.workspace import pairs
from textmill.errors import UserError
from textmill.project.create import create_project

_SMALL = {"kind": "transformer", "encoder_layers": 1, "decoder_layers": 1, "width": 64, "feed_forward": 128}
CASES: dict[str, Any] = {
    "nsmc": ({"text": "a", "label": "b"}, "characters", {}, [{"kind": "ngram"}, {"kind": "char-mlp"}]),
    "multi30k": ({"from": "a", "to": "b"}, "subwords", {"size": 8000}, [_SMALL]),
}


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--sources", nargs="+", choices=CASES, default=list(CASES))
    options, rows = parser.parse_args(argv), {}
    for source in options.sources:
        small, large = (_measure(source, times) for times in (1, options.times))
        for stage in small:
            rows[f"{source} {stage}"] = row = [*small[stage], *large[stage]]
            print(f"{source} {stage:22}{row[0]:7.1f} s{row[1]:6} MiB{row[2]:8.1f} s{row[3]:6} MiB", flush=True)
    return {
        "ratio": round(min(options.times * row[0] / row[2] for row in rows.values()), 2),
        "peak_mib": max(row[3] for row in rows.values()),
        "rows": rows,
    }


def _measure(source: str, times: int) -> dict[str, tuple[float, int]]:
    columns, tokens, vocab, models = CASES[source]
    with TemporaryDirectory() as scratch:
        create_project(root := Path(scratch, "project"))
        (root / "data/s").mkdir(parents=True)
        for split in "train", "test":
            _write_rows(root / "data/s" / f"{split}.csv", *pairs(source, split), times)
        train = {"epochs": 1} | ({"batch_tokens": 2048} if source == "multi30k" else {})
        runs = {m["kind"]: {"dataset": "d", "model": m, "train": train, "evaluate": {}} for m in models}
        files = {"kind": "files", "folder": "data/s", "train": "train.csv", "test": "test.csv"}
        dataset = {"source": "s", "tokenize": {"kind": tokens}, "vocab": vocab}
        (root / "params.yaml").write_text(
            json.dumps({"sources": {"s": files | columns}, "datasets": {"d": dataset}, "runs": runs})
        )
        steps = [("check", ""), ("fetch", "s"), ("tokenize_text", "d"), ("vocab", "d"), ("numericalize", "d")]
        steps += [(stage, run) for run in runs for stage in ("train", "evaluate")]
        return {f"{stage} {entry}" if entry in runs else stage: _stage(root, stage, entry) for stage, entry in steps}


def _write_rows(path: Path, inputs: list[str], targets: list[str], times: int) -> None:
    """In each further copy, a word of the input is swapped for another row's, so that new rows bring new n-grams."""
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow("ab")
        for copy in range(times):
            for text, target in zip(inputs, targets, strict=True):
                words = text.split(" ")
                if copy:
                    words[rng.randrange(len(words))] = rng.choice(rng.choice(inputs).split(" "))
                writer.writerow([" ".join(words), target])


def _stage(root: Path, stage: str, entry: str) -> tuple[float, int]:
    """Seconds, and the most memory in MiB that any one of its processes held."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", f"stages.{stage}", entry], cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise UserError(f"{stage} {entry} failed")
    return round(time.perf_counter() - started, 1), usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
