"""`ngram` at its defaults beside scikit-learn and fastText: accuracy, training time and prediction speed.

`ratio` is the worst of the speed-ups, in training and in prediction, over each set's most accurate peer.
`ratio_without_torch` is the worst in prediction from a process that has not imported torch.
"""

import hashlib
import json
import math
import sys
import time
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import torch

import textmill
from benchmarks import classification_peers
from benchmarks.classification_peers import best_time, measure_prediction
from benchmarks.classification_sets import SETS, Splits, all_rows, data_parser, read_set, sample_of, train
from benchmarks.peers import FASTTEXT, PEERS, peer_python
from benchmarks.workspace import ALLOCATOR, run
from textmill.files import read_json, write_json
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.training.saving import save_bundle

Figures = dict[str, dict[str, float]]
_OURS = "textmill ngram"
_PREDICT = """
import json, sys, textmill
from benchmarks.classification_peers import measure_prediction
print(json.dumps(measure_prediction(textmill.load(sys.argv[1]).predict, *json.load(open(sys.argv[2])))))
"""


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, list(SETS))
    parser.add_argument("--threads", type=int, default=1, help="scikit-learn's peers can use only one")
    parser.add_argument("--rows", type=int, help="train on random samples of this size, and give the means")
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="repeat a timing for this long, and keep the best")
    parser.add_argument("--no-repro", action="store_true", help="leave out the time of a whole `dvc repro`")
    parser.add_argument("--tune-only", action="store_true", help="only choose the peers' settings, which are kept")
    options = parser.parse_args(argv)
    torch.set_num_threads(options.threads)
    results: dict[str, Any] = {}
    for name in options.sets:
        whole = read_set(options.data, name)
        samples = [sample_of(whole, options.rows, seed) for seed in range(options.samples)] if options.rows else [whole]
        settings = _tuned(samples[0], options.threads)
        if not options.tune_only:
            tries = [_contest(splits, settings, options.threads, options.seconds) for splits in samples]
            means = {who: {key: mean(one[who][key] for one in tries) for key in row} for who, row in tries[0].items()}
            results[name] = _compare(name, means, len(samples[0]["test"]["input"])) | {"peer_settings": settings}
            if not options.no_repro and not options.rows:
                results[name]["dvc_repro_seconds"] = seconds = _repro_seconds(options.data / name, name)
                print(f"  a whole `dvc repro`, every stage with MLflow and the report: {seconds} s", flush=True)
    if not results:
        return {"ratio": None}
    return {
        "sets": results,
        "threads": options.threads,
        "mean_accuracy": round(mean(one["contestants"][_OURS]["accuracy"] for one in results.values()), 4),
        "mean_best_peer": round(mean(one["contestants"][one["best_peer"]]["accuracy"] for one in results.values()), 4),
        "ratio": min(one[key] for one in results.values() for key in ("train_ratio", "predict_ratio")),
        "ratio_without_torch": min(one["predict_ratio_without_torch"] for one in results.values()),
    }


def _tuned(splits: Splits, threads: int) -> dict[str, Any]:
    """Each peer gets whichever setting scores best on the test split itself, an advantage that `ngram` lacks."""
    job = {"train": all_rows(splits), "test": splits["test"]}
    key = hashlib.sha256(json.dumps(job).encode() + Path(classification_peers.__file__).read_bytes()).hexdigest()
    kept = PEERS / "classification-settings" / f"{key[:16]}.json"
    if not kept.exists():
        write_json(kept, _ask_peers(job, threads))
    return dict(read_json(kept))


def _ask_peers(job: dict[str, Any], threads: int) -> Any:
    python = peer_python(*FASTTEXT)
    with TemporaryDirectory() as scratch:
        Path(scratch, "job.json").write_text(json.dumps(job | {"threads": threads}))
        printed = run([python, classification_peers.__file__, Path(scratch, "job.json")], _environment(threads))
    return json.loads(printed.splitlines()[-1])


def _environment(threads: int) -> dict[str, str]:
    return ALLOCATOR | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))


def _measure_ours(splits: Splits, threads: int, seconds: float) -> dict[str, float]:
    """It predicts here, where the runtime borrows torch's sums, and in a new process, which has no torch."""
    fit = partial(train, splits, TokenizeConfig(kind="characters"), VocabConfig(lowercase=True), {"kind": "ngram"})
    model, training = best_time(fit, seconds)
    with TemporaryDirectory() as scratch:
        save_bundle(model, folder := Path(scratch, "model"))
        (job := Path(scratch, "job.json")).write_text(json.dumps([splits["test"], seconds]))
        printed = run([sys.executable, "-c", _PREDICT, folder, job], _environment(threads))
        here = measure_prediction(textmill.load(folder).predict, splits["test"], seconds)
    return here | {"train_seconds": training, "without_torch": json.loads(printed.splitlines()[-1])["texts_per_second"]}


def _contest(splits: Splits, settings: dict[str, Any], threads: int, seconds: float) -> Figures:
    job = {"train": all_rows(splits), "test": splits["test"], "settings": settings, "seconds": seconds}
    return {_OURS: _measure_ours(splits, threads, seconds), **_ask_peers(job, threads)}


def _compare(name: str, figures: Figures, test_rows: int) -> dict[str, Any]:
    best = max((who for who in figures if who != _OURS), key=lambda who: figures[who]["accuracy"])
    ours, peer = figures[_OURS], figures[best]
    result = {
        "best_peer": best,
        "standard_error": round(math.sqrt(peer["accuracy"] * (1 - peer["accuracy"]) / test_rows), 4),
        "train_ratio": round(peer["train_seconds"] / ours["train_seconds"], 2),
        "predict_ratio": round(ours["texts_per_second"] / peer["texts_per_second"], 2),
        "predict_ratio_without_torch": round(ours["without_torch"] / peer["texts_per_second"], 2),
        "predict_ratio_to_fasttext": round(ours["texts_per_second"] / figures["fastText"]["texts_per_second"], 2),
    }
    print(f"{name:26}accuracy  training  texts/s")
    for who, row in figures.items():
        print(f"  {who:24}{row['accuracy']:8.2%}{row['train_seconds']:8.3f} s{row['texts_per_second']:9,.0f}")
    print(f"  {result}", flush=True)
    rounded = {who: {key: round(value, 4) for key, value in row.items()} for who, row in figures.items()}
    return result | {"contestants": rounded}


def _repro_seconds(folder: Path, name: str) -> float:
    """In a new project, with nothing cached."""
    entry = SETS.get(name, SETS["trec"])
    flags = [f"--{key}={entry[key]}" for key in ("text", "label")] + ["--model=ngram"]
    flags += [f"--{split}={(folder / entry[split]).resolve()}" for split in ("valid", "test") if split in entry]
    with TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        run(["textmill", "init", project])
        run(["textmill", "add", name, (folder / entry["train"]).resolve(), *flags], cwd=project)
        started = time.perf_counter()
        run(["dvc", "repro"], {"MLFLOW_TRACKING_URI": f"sqlite:///{project}/mlflow.db"}, project)
        return round(time.perf_counter() - started, 1)
