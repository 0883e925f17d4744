"""Which inputs a model has learned, in a form that holds no text and can be kept beside the model."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from textmill.errors import UserError
from textmill.files import hash_files, listed, read_json
from textmill.runtime.codecs.codec import load_codec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.schema import Schema
from textmill.sources.copies import texts_before_features, undisguised, without_features
from textmill.sources.rows import read_blocks
from textmill.workspace.layout import SPLITS, run_dir, tensors_dir, tokens_dir, vocab_dir


@dataclass(frozen=True)
class Learned:
    hashes: np.ndarray
    """Sorted. Each input is there as it was and undisguised, so that new rules for disguises lose no exact copy."""
    salt: str
    numeric: bool
    data: str
    """Names the rows of all three splits."""
    texts: int = 0
    """The cells of an input that were hashed, or 0 for all."""

    @classmethod
    def read(cls, record: Mapping[str, Any], tokens: Path) -> Learned:
        """From a `run.json`, and the folder of the tokenized splits that the run was trained on."""
        salt, schema = record["key"], Schema(**read_json(tokens / "schema.json"))
        numeric, cells = schema.numeric, texts_before_features(schema)
        tables = (tokens / f"{split}.parquet" for split in learned_splits(record))
        blocks = (
            without_features(block["input"], cells) for table in tables for block in read_blocks(table, ["input"])
        )
        hashes = np.concatenate([hashes for texts in blocks for hashes in _hashes(texts, salt, numeric)])
        return cls(np.unique(hashes), salt, numeric, data_name(tokens), cells)

    @classmethod
    def load(cls, file: Path) -> Learned:
        with np.load(file) as saved:
            texts = int(saved.get("texts", 0))
            return cls(saved["hashes"], str(saved["salt"]), bool(saved["numeric"]), str(saved["data"]), texts)

    def save(self, file: Path) -> None:
        np.savez(file, **vars(self))

    def holds(self, inputs: Sequence[str]) -> np.ndarray:
        texts = without_features(inputs, self.texts)
        return np.any([np.isin(hashes, self.hashes) for hashes in _hashes(texts, self.salt, self.numeric)], axis=0)


def learned_splits(record: Mapping[str, Any]) -> list[str]:
    return ["train", "valid"] if record["params"]["train"].get("learn_valid") else ["train"]


def data_name(tokens: Path) -> str:
    splits = read_json(tokens / "summary.json")["splits"]
    return " ".join(splits[split]["digest"] for split in SPLITS)


def learned_here(run: str) -> Learned:
    """Of a run in the workspace. It is refused if the rows there are no longer those that the run was trained on."""
    record = read_json(run_dir(run) / "run.json")
    if not all(_is_as_trained(record, split) for split in learned_splits(record)):
        raise UserError(
            f"the rows that {run} was trained on are not here; run `dvc repro evaluate@{run}`, or `dvc pull`"
        )
    return Learned.read(record, tokens_dir(record["params"]["dataset"]))


def _is_as_trained(record: Mapping[str, Any], split: str) -> bool:
    """The record names only the tensors, so the texts are held to those."""
    dataset = record["params"]["dataset"]
    tensors, table = tensors_dir(dataset, split), tokens_dir(dataset) / f"{split}.parquet"
    if not (table.is_file() and vocab_dir(dataset).is_dir()):
        return False
    if hash_files(*listed(tensors)) != record["data"][split]:
        return False
    codec, ids, at = load_codec(vocab_dir(dataset)), Ragged.load(tensors / "input").values, 0
    for block in read_blocks(table, ["input_tokens"]):
        encoded = codec.inputs.encode(block["input_tokens"]).trimmed(codec.max_length).values
        if not np.array_equal(encoded, ids[at : (at := at + len(encoded))], equal_nan=True):
            return False
    return at == len(ids)


def _hashes(texts: Sequence[str], salt: str, numeric: bool) -> Iterator[np.ndarray]:
    for spelling in [texts] if numeric else [texts, undisguised(texts)]:
        digests = (hashlib.blake2b(f"{salt}{text}".encode(), digest_size=8).digest() for text in spelling)
        yield np.frombuffer(b"".join(digests), "<u8")
