"""`textmill audit` beside cleanlab: how many labels that were changed at random each puts among its first rows.

Times are CPU seconds, without imports. `trainings` is the cost of an audit in train stages.
"""

import csv
import json
import subprocess
import time
from contextlib import chdir, nullcontext, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from benchmarks.classification_sets import data_parser, read_set
from benchmarks.peers import peer_python
from textmill.evaluation.spreadsheet import read_csv
from textmill.files import write_json
from textmill.pipeline.audit import SUSPECTS, run_audit
from textmill.pipeline.fetch import run_fetch
from textmill.pipeline.numericalize import run_numericalize
from textmill.pipeline.tokenize import run_tokenize
from textmill.pipeline.train import Tracker, run_train
from textmill.pipeline.vocab import run_vocab
from textmill.workspace.layout import results_dir

_CHANGED, _FIRST = 100, 150
_SILENT = cast(Tracker, SimpleNamespace(following=lambda *about: nullcontext(lambda figures, epoch: None)))


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, ["banking77"])
    parser.add_argument("--rows", type=int, default=2400)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--carve-test", action="store_true", help="take test from these rows too, as `add` does")
    parser.add_argument("--no-peers", action="store_true")
    options, results = parser.parse_args(argv), dict[str, Any]()
    python = None if options.no_peers else peer_python("cleanlab", ["cleanlab>=2.7,<3"])
    for name in options.sets:
        splits = read_set(options.data, name)
        rows = [row for split in ("train", "valid") for row in zip(*splits[split].values(), strict=True)]
        test = None if options.carve_test else list(zip(*splits["test"].values(), strict=True))
        trials = []
        for seed in range(options.seeds):
            with TemporaryDirectory() as folder, chdir(folder):
                trials.append(_trial(*_spoiled(rows, options.rows, seed), test, python))
            print(name, f"seed {seed}:", ", ".join(f"{key} {value:g}" for key, value in trials[-1].items()), flush=True)
        results[name] = {key: [trial[key] for trial in trials] for key in trials[0]}
        if python:
            results[name]["ratio"] = round(sum(results[name]["textmill"]) / sum(results[name]["cleanlab"]), 3)
    return results


def _spoiled(rows: list[Any], count: int, seed: int) -> tuple[list[Any], set[int]]:
    """A sample of the rows, and the lines on which it has another label."""
    random, labels = np.random.default_rng(seed), sorted({label for _, label in rows})
    sample = [rows[at] for at in random.permutation(len(rows))[:count]]
    changed = random.choice(len(sample), _CHANGED, replace=False).tolist()
    for at in changed:
        text, label = sample[at]
        sample[at] = text, str(random.choice([other for other in labels if other != label]))
    return sample, {at + 2 for at in changed}


def _trial(rows: list[Any], changed: set[int], test: list[Any] | None, python: Path | None) -> dict[str, float]:
    _make_project({"train": rows} | ({"test": test} if test else {}))
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        run_fetch("s")
        for stage in run_tokenize, run_vocab, run_numericalize:
            stage("d")
        run_train("r", _SILENT)  # The first training also pays for imports.
        started = time.process_time()
        run_train("r", _SILENT)
        trained = time.process_time()
        run_audit("r")
        audited = time.process_time()
    suspects = list(read_csv(results_dir("r") / SUSPECTS))
    lines = [int(row[4]) for row in suspects]
    figures: dict[str, float] = {
        "audited": len(changed.intersection(lines)),
        "textmill": len(changed.intersection(lines[:_FIRST])),
        "seconds": round(audited - trained, 2),
        "trainings": round((audited - trained) / (trained - started), 1),
    }
    if python:
        same_rows = sorted((line, row[0], row[1]) for line, row in zip(lines, suspects, strict=True))
        script = Path(__file__).with_name("audit_peer.py")
        done = subprocess.run(
            [python, script], input=json.dumps(same_rows), stdout=subprocess.PIPE, text=True, check=True
        )
        for peer, (ranked, seconds) in json.loads(done.stdout).items():
            figures |= {peer: len(changed.intersection(ranked[:_FIRST])), f"{peer}_seconds": round(seconds, 2)}
    return figures


def _make_project(splits: dict[str, list[Any]]) -> None:
    Path("data").mkdir()
    for split, rows in splits.items():
        with Path("data", f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
    source = {"kind": "files", "folder": "data", "text": "text", "label": "label"}
    params = {
        "sources": {"s": source | {split: f"{split}.csv" for split in splits}},
        "datasets": {"d": {"source": "s", "tokenize": {"kind": "characters"}, "vocab": {}}},
        "runs": {"r": {"dataset": "d", "model": {"kind": "ngram"}, "train": {}, "evaluate": {}}},
    }
    write_json(Path("params.yaml"), params)
