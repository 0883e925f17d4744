"""Small projects, built in this process with the real stages."""

import csv
import json
import random
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

from textmill.pipeline.evaluate import run_evaluate
from textmill.pipeline.fetch import run_fetch
from textmill.pipeline.numericalize import run_numericalize
from textmill.pipeline.tokenize import run_tokenize
from textmill.pipeline.train import run_train
from textmill.pipeline.vocab import run_vocab

TOKENS = {"gru": "words", "transformer": "subwords", "mlp": "numbers", "perceptron": "numbers", "conv2d": "numbers"}
SMALL = {
    "gru": {"embedding": 16, "encoder": 16, "decoder": 32},
    "transformer": {"width": 32, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "feed_forward": 32},
    "textcnn": {"embedding": 8, "filters": 8},
    "conv2d": {"shape": [1, 4, 4]},
}
WORDS = {"red": "rot", "dog": "Hund", "cat": "Katze", "runs": "rennt", "big": "groß", "old": "alt"}


def labelled(labels, rows, seed):
    """Texts that mostly hold their label's own letters."""
    rng = random.Random(seed)
    for row in range(rows):
        hint = row % len(labels) if rng.random() < 0.85 else rng.randrange(len(labels))
        yield f"{chr(0xAC00 + hint) * 4} {rng.randrange(10**9)}", labels[row % len(labels)]


def pairs(rows, seed):
    rng = random.Random(seed)
    for _ in range(rows):
        words = rng.choices(list(WORDS), k=rng.randint(3, 6))
        yield " ".join(words) + ".", " ".join(map(WORDS.get, words)) + "."


def points(width, rows, seed):
    rng = random.Random(seed)
    for row in range(rows):
        yield *(round(rng.gauss(row % 2 * 4 - 2), 3) for _ in range(width)), ["low", "high"][row % 2]


def add_run(run, kind, train, test, source=None, **settings):
    """Add a run, and its source unless that exists, to the project in the current folder."""
    source, tokens = source or f"{run}-source", TOKENS.get(kind, "characters")
    params = json.loads(Path("params.yaml").read_text()) if Path("params.yaml").exists() else {}
    params = {section: params.get(section, {}) for section in ("sources", "datasets", "runs")}
    if source not in params["sources"]:
        splits = {"train": list(train), "test": list(test)}
        header = [f"x{at}" for at in range(len(splits["train"][0]) - 1)] + ["label"]
        columns = {"features": header[:-1], "label": "label"}
        if tokens != "numbers":
            columns = (
                {"from": "en", "to": "de"} if kind in ("gru", "transformer") else {"text": "text", "label": "label"}
            )
            header = list(columns.values())
        Path("data", source).mkdir(parents=True)
        for split, rows in splits.items():
            with Path("data", source, f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([header, *rows])
        files = {"kind": "files", "folder": f"data/{source}", "train": "train.csv", "test": "test.csv"}
        params["sources"][source] = files | columns
        params["datasets"][f"{source}-data"] = {"source": source, "tokenize": {"kind": tokens}, "vocab": {}}
    params["runs"][run] = {
        "dataset": f"{source}-data",
        "model": {"kind": kind} | SMALL.get(kind, {}),
        "train": {"lr": 0.02, "epochs": 3, "seed": 1} | settings,
        "evaluate": {},
    }
    Path("params.yaml").write_text(json.dumps(params, indent=1))
    stage("fetch", source)
    for name in "tokenize_text", "vocab", "numericalize":
        stage(name, f"{source}-data")


def change(run, group, **values):
    params = json.loads(Path("params.yaml").read_text())
    params["runs"][run][group] |= values
    Path("params.yaml").write_text(json.dumps(params, indent=1))


def stage(name, entry):
    stages = {"fetch": run_fetch, "tokenize_text": run_tokenize, "vocab": run_vocab, "numericalize": run_numericalize}
    stages[name](entry)


def train(run):
    """Without MLflow."""
    run_train(run, SimpleNamespace(following=lambda *about: nullcontext(lambda figures, epoch: None)))


def produce(run):
    train(run)
    run_evaluate(run)


def result(run, name):
    return json.loads(Path("results", run, name).read_text(encoding="utf-8"))
