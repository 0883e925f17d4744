"""The public sets of the classification benchmarks, and training on them with the code that the stages call."""

import argparse
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from textmill.errors import UserError
from textmill.models.base.classifier import Classifier
from textmill.models.base.hardware import choose_hardware, tune_process
from textmill.pipeline.tokenize import tokenize_block
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.serving.modules import model_class
from textmill.sources.fetch import fetch, parse_source
from textmill.sources.rows import Block, read_column
from textmill.tasks.choice import task_of
from textmill.training.fit import Data, fit
from textmill.workspace.layout import SPLITS

_USUAL = {"train": "train.csv", "test": "test.csv", "text": "text", "label": "label"}
SETS = {
    "trec": _USUAL,
    "sst2": _USUAL | {"valid": "dev.csv"},
    "mr": _USUAL,
    "banking77": _USUAL | {"label": "category"},
    "nsmc": _USUAL | {"train": "ratings_train.txt", "test": "ratings_test.txt", "text": "document"},
}
_SCHEMA = Schema(task="classification", inputs=("text",), target="label")
_SAMPLE_TEST_ROWS = 5000
Splits = dict[str, Block]


def data_parser(description: str | None, sets: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=os.environ.get("TEXTMILL_MIRROR"), help="a folder for each set")
    parser.add_argument("--sets", nargs="+", default=sets, help="any other folder needs train.csv and test.csv")
    return parser


def read_set(data: Path | None, name: str) -> Splits:
    """Through the fetch stage's code, which carves validation rows out of train where a set has none."""
    entry = SETS.get(name, _USUAL)
    if data is None or not (data / name).is_dir():
        files = ", ".join(f"{name}/{entry[split]}" for split in SPLITS if split in entry)
        raise UserError(f"set TEXTMILL_MIRROR or --data to a folder that holds {files}; see docs/classifiers.md")
    return fetch_splits(name, entry | {"folder": data / name})


def fetch_splits(name: str, entry: dict[str, Any]) -> Splits:
    with TemporaryDirectory() as scratch:
        out = Path(scratch, name)
        fetch(name, parse_source(name, entry | {"kind": "files"}), out)
        return {
            split: {column: list(read_column(out / f"{split}.parquet", column)) for column in ("input", "target")}
            for split in SPLITS
        }


def sample_of(whole: Splits, rows: int, seed: int) -> Splits:
    """A file of so many random training rows, split as a user's file would be."""
    chosen = np.random.default_rng(seed).permutation(len(whole["train"]["input"]))[:rows]
    with TemporaryDirectory() as scratch:
        lines = [json.dumps({column: cells[row] for column, cells in whole["train"].items()}) for row in chosen]
        Path(scratch, "rows.jsonl").write_text("\n".join(lines))
        entry = {"folder": scratch, "train": "rows.jsonl", "test": "rows.jsonl", "text": "input", "label": "target"}
        test = {column: cells[:_SAMPLE_TEST_ROWS] for column, cells in whole["test"].items()}
        return fetch_splits("sample", entry) | {"test": test}


def all_rows(splits: Splits) -> Block:
    """`ngram` learns the validation rows at the end, so the peers train on them too."""
    return {column: cells + splits["valid"][column] for column, cells in splits["train"].items()}


def train(
    splits: Splits,
    tokenize: TokenizeConfig,
    vocab: VocabConfig,
    model: dict[str, Any],
    seed: int = 1,
    schema: Schema = _SCHEMA,
    **settings: Any,
) -> Classifier:
    """Tokenize, vocab, numericalize and train, in memory. `settings` replace the defaults of `train`."""
    rows, valid = (tokenize_block(splits[split], schema, tokenize) for split in ("train", "valid"))
    task = task_of(schema)
    codec = task.fit_codec(tokenize, vocab, lambda: [rows["input_tokens"]], lambda: [rows["target_tokens"]])
    examples = [
        codec.trim(Examples(codec.inputs.encode(block["input_tokens"]), codec.targets.encode(block["target_tokens"])))
        for block in (rows, valid)
    ]
    tune_process(choose_hardware(settings.get("device", "cpu")))
    run = {"model": model, "train": {"seed": seed, "device": "cpu"} | settings}
    return cast(Classifier, fit(model_class(model["kind"]), run, Data(codec, *examples)).model)
