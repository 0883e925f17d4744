"""The whole time from Multi30k's raw text to validation translations that score 35 BLEU, beside eole.

Both tools lower their learning rate over a set number of epochs, so a run cannot be stopped part of the way.
A tool that falls short starts again with one more epoch, and only its last run counts.
"""

import argparse
import csv
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.translation_peers import EOLE_SETTINGS, eole_config, eole_python
from benchmarks.workspace import ALLOCATOR, pairs, run
from textmill.errors import UserError
from textmill.evaluation.bleu import MosesBleu
from textmill.models.base.hardware import has_fast_bfloat16
from textmill.workspace.layout import SPLITS
from textmill.workspace.params import read_params

GOAL = 35.0
_MOST_RUNS = 4
_EOLE_TRAINING = {"batch_size": 1024, "learning_rate": 0.003, "decay_method": "cosine", "weight_decay": 0.1}
_EOLE_TRAINING |= {"param_init_method": "normal", "param_init": 0.07, "dropout": [0.1]}
"""With Xavier's start, or with batches twice as large, it learns much less in an epoch."""
_EOLE_STEPS_AN_EPOCH = 480
_LEARN_SUBWORDS = """
import sentencepiece
sentencepiece.SentencePieceTrainer.train(
    input="train.en,train.de", model_prefix="subwords", model_type="bpe", vocab_size=8000, character_coverage=1.0
)
pieces = [line.split("\\t")[0] for line in open("subwords.vocab", encoding="utf-8")]
open("vocab.txt", "w", encoding="utf-8").write("\\n".join(pieces[3:]) + "\\n")
"""
Contestant = Callable[[Path, int], str]
"""Takes a folder of raw files and a number of epochs. Returns the name of the file of translations that it wrote."""


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=4, help="textmill's")
    parser.add_argument("--eole-epochs", type=int, default=8)
    options = parser.parse_args(argv)
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # These runs belong in no real store.
    splits = {split: pairs("multi30k", split) for split in SPLITS}
    eole_python()
    ours, theirs = _reach(with_textmill, options.epochs, splits), _reach(with_eole, options.eole_epochs, splits)
    return {"ratio": round(theirs[-1]["seconds"] / ours[-1]["seconds"], 2), "textmill": ours, "eole": theirs}


def _reach(contestant: Contestant, first: int, splits: dict[str, Any]) -> list[dict[str, float]]:
    """Every run that it took to reach the goal."""
    metric, runs = MosesBleu("de", by_character=False), []
    for epochs in range(first, first + _MOST_RUNS):
        with TemporaryDirectory() as scratch:
            write_raw(folder := Path(scratch), splits)
            started = time.perf_counter()
            translations = folder / contestant(folder, epochs)
            seconds = time.perf_counter() - started
            outputs = translations.read_text(encoding="utf-8").splitlines()
        bleu = metric.score(metric.statistics(outputs, splits["valid"][1]).sum(0))
        runs.append({"epochs": epochs, "seconds": round(seconds), "bleu_tokenized": round(bleu, 2)})
        print(contestant.__name__, runs[-1], flush=True)
        if bleu >= GOAL:
            return runs
    raise UserError(f"{contestant.__name__} did not reach {GOAL} BLEU: {runs}")


def write_raw(folder: Path, splits: dict[str, Any]) -> None:
    """Each split as a table for textmill, and as a file for each language for eole."""
    for split, sides in splits.items():
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("en", "de"), *zip(*sides, strict=True)])
        for language, texts in zip(("en", "de"), sides, strict=True):
            (folder / f"{split}.{language}").write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")


def with_textmill(folder: Path, epochs: int) -> str:
    """A new project with every other setting at its default. Its time includes the test split's report, and MLflow."""
    project, files = folder / "project", ["../train.csv", "--valid=../valid.csv", "--test=../test.csv"]
    run(["textmill", "init", project])
    run(["textmill", "add", "pairs", *files, "--from=en", "--to=de", "--model=transformer"], cwd=project)
    params = read_params(project / "params.yaml")
    params["runs"]["pairs-transformer"]["train"]["epochs"] = epochs
    (project / "params.yaml").write_text(json.dumps(params))
    run(["dvc", "repro"], cwd=project)
    run(["textmill", "predict", "pairs-transformer", "../valid.en", "--output=../valid.txt"], cwd=project)
    return "valid.txt"


def with_eole(folder: Path, epochs: int) -> str:
    """A Transformer of our default shape, with a warm-up over a tenth of the steps and then a cosine decay."""
    python, steps = eole_python(), epochs * _EOLE_STEPS_AN_EPOCH
    eole: list[str | Path] = [python, "-m", "eole.bin.main"]
    model = {"encoder": {"layers": 4}, "decoder": {"layers": 2}, "transformer_ff": 512}
    training = _EOLE_TRAINING | {"train_steps": steps, "warmup_steps": steps // 10, "save_checkpoint_steps": steps}
    training |= EOLE_SETTINGS["bfloat16 autocast" if has_fast_bfloat16("cpu") else "float32"]
    subwords = {"src_subword_model": "subwords.model", "tgt_subword_model": "subwords.model"}
    config = eole_config(model, training)
    config |= {"transforms": ["sentencepiece"], "transforms_configs": {"sentencepiece": subwords}}
    (folder / "eole.yaml").write_text(json.dumps(config))
    run([python, "-c", _LEARN_SUBWORDS], cwd=folder)
    run([*eole, "train", "-config", "eole.yaml"], ALLOCATOR, folder)
    search = ["-beam_size", "5", "-batch_size", "64", "-self_attn_backend", "pytorch", "-compute_dtype", "fp32"]
    run(
        [*eole, "predict", "-model_path", "eole", "-src", "valid.en", "-output", "valid.txt", *search],
        ALLOCATOR,
        folder,
    )
    return "valid.txt"
