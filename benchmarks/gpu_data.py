"""The rows of the `gpu` benchmark, and what the stages before train make of them, in memory."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks.classification_sets import Splits
from textmill.pipeline.tokenize import tokenize_block
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.sources.fetch import fetch, parse_source
from textmill.sources.rows import read_column
from textmill.tasks.choice import task_of
from textmill.training.fit import Data
from textmill.workspace.layout import SPLITS
from textmill.workspace.params import read_entry

_FILES = {
    "multi30k": {"train": "train.jsonl", "valid": "val.jsonl", "test": "test.jsonl", "from": "en", "to": "de"},
    "banking77": {"train": "train.csv", "test": "test.csv", "text": "text", "label": "category"},
}


class Rows(NamedTuple):
    schema: Schema
    splits: Splits

    def at_most(self, **sizes: int) -> Rows:
        """With a random sample of each of these splits."""
        splits = dict(self.splits)
        for split, size in sizes.items():
            chosen = np.random.default_rng(0).permutation(len(splits[split]["input"]))[:size]
            splits[split] = {column: [cells[row] for row in chosen] for column, cells in splits[split].items()}
        return Rows(self.schema, splits)

    def texts(self) -> list[str]:
        return self.splits["train"]["input"] + self.splits["train"]["target"]

    def prepared(self, tokenize: Mapping[str, Any], vocab: Mapping[str, Any] = {}) -> Data:
        config = TokenizeConfig(**tokenize)
        train, valid = (tokenize_block(self.splits[split], self.schema, config) for split in ("train", "valid"))
        codec = task_of(self.schema).fit_codec(
            config, VocabConfig(**vocab), lambda: [train["input_tokens"]], lambda: [train["target_tokens"]]
        )
        examples = (
            codec.trim(Examples(codec.inputs.encode(rows["input_tokens"]), codec.targets.encode(rows["target_tokens"])))
            for rows in (train, valid)
        )
        return Data(codec, *examples)


def read_source(data: Path | None, name: str) -> Rows:
    """From its files in `data`, or else as `params.yaml` has it."""
    local = data and name in _FILES and _FILES[name] | {"kind": "files", "folder": data / name}
    source = parse_source(name, local or read_entry("sources", name))
    with TemporaryDirectory() as scratch:
        fetch(name, source, out := Path(scratch, name))
        splits = {
            split: {column: list(read_column(out / f"{split}.parquet", column)) for column in ("input", "target")}
            for split in SPLITS
        }
    return Rows(source.describe(), splits)
