"""What in the data could make a score mislead."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from textmill.runtime.schema import Schema
from textmill.sources.copies import texts_before_features, undisguised, without_features
from textmill.sources.rows import read_blocks

_FEW_PAIRS = 10_000
_UNKNOWN_RATE = 0.01


@dataclass(frozen=True)
class TrainRows:
    """The rows that were given to learn from, as sorted 64-bit hashes, which last only as long as this process."""

    inputs: np.ndarray
    """Without any features beside their texts."""
    conflicting: int
    """How many whole inputs occur with more than one target."""
    numeric: bool
    texts: int

    @classmethod
    def read(cls, tables: Iterable[Path], schema: Schema) -> TrainRows:
        hashes, numeric, texts = [], schema.numeric, texts_before_features(schema)
        for table in tables:
            for block in read_blocks(table, ("input", "target")):
                whole = _hashes(block["input"], numeric)
                copied = _hashes(without_features(block["input"], texts), numeric) if texts else whole
                hashes.append((copied, whole, _hashes(block["target"], True)))
        copies, inputs, targets = map(np.concatenate, zip(*hashes, strict=True))
        order = np.lexsort((targets, inputs))
        inputs, targets = inputs[order], targets[order]
        clash = (inputs[1:] == inputs[:-1]) & (targets[1:] != targets[:-1])
        return cls(np.sort(copies), len(set(inputs[1:][clash].tolist())), numeric, texts)

    def holds(self, inputs: Sequence[str]) -> np.ndarray:
        hashes = _hashes(without_features(inputs, self.texts), self.numeric)
        return self.inputs.take(np.searchsorted(self.inputs, hashes), mode="clip") == hashes


def data_warnings(description: dict[str, Any]) -> Iterator[str]:
    """From a `dataset.json`."""
    train = description["splits"]["train"]
    if "target" in train and train["rows"] < _FEW_PAIRS and "pretrained" not in description:
        yield (
            f"train: only {counted(train['rows'], 'pair')}. A useful translator from scratch takes tens of thousands; "
            "the kind seq2seq needs far fewer."
        )
    for split, facts in description["splits"].items():
        for reason, count in facts["skipped"].items():
            yield f"{split}: {counted(count, 'row')} skipped for having {reason}."
        for side in "input", "target":
            if side in facts and facts[side]["trimmed_rows"]:
                rows, longest = counted(facts[side]["trimmed_rows"], side), facts[side]["longest"]
                yield f"{split}: {rows} over tokenize.max_length; the longest has {longest:,} tokens."
            if side in facts and (rate := facts[side]["unknown_rate"]) >= _UNKNOWN_RATE:
                yield f"{split}: {rate:.1%} of the {side} tokens are unknown to the vocabulary."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{('es' if noun.endswith('s') else 's') * (count != 1)}"


def _hashes(texts: Sequence[str], exact: bool) -> np.ndarray:
    return np.fromiter(map(hash, texts if exact else undisguised(texts)), np.int64, len(texts))
