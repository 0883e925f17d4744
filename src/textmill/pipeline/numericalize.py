"""The numericalize stage: tokens to flat arrays, and the figures that describe them."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from textmill.files import read_json, replacing_dir, write_json
from textmill.runtime.codecs.codec import Codec, Side, load_codec
from textmill.runtime.codecs.columns import Columns
from textmill.runtime.codecs.ragged import Ragged, writing_ragged
from textmill.runtime.codecs.vocabulary import SPECIALS, UNK, Vocabulary
from textmill.sources.rows import read_blocks
from textmill.tasks.choice import task_of
from textmill.workspace.layout import SPLITS, results_dir, tensors_dir, tokens_dir, vocab_dir


def run_numericalize(dataset: str) -> dict[str, Any]:
    """Write every split's arrays and `dataset.json`, which is returned."""
    codec, tokens = load_codec(vocab_dir(dataset)), tokens_dir(dataset)
    fetched = read_json(tokens / "summary.json")["splits"]
    splits: dict[str, Any] = {}
    sides = {"input": (codec.inputs, codec.max_length), "target": (codec.targets, codec.longest_target)}
    for split in SPLITS:
        splits[split] = {"rows": fetched[split]["rows"], "skipped": fetched[split]["skipped"]}
        with replacing_dir(tensors_dir(dataset, split)) as folder:
            for name, (side, limit) in sides.items():
                totals = _encode_column(tokens / f"{split}.parquet", name, side, limit, folder)
                if isinstance(side, Vocabulary | Columns):
                    splits[split][name] = _describe(totals)
    description = task_of(codec.schema).sizes(codec) | {"splits": splits}
    if codec.vectors is not None:
        description["vectors"] = _coverage(dataset, codec)
    write_json(results_dir(dataset) / "dataset.json", description)
    _show(description)
    return description


def _encode_column(table: Path, name: str, side: Side, limit: int, folder: Path) -> Counter[str]:
    totals: Counter[str] = Counter()
    column = f"{name}_tokens"
    with writing_ragged(folder / name) as writer:
        for block in read_blocks(table, [column]):
            ids = side.encode(block[column])
            writer.append(ids.trimmed(limit))
            words = (side.texts_of(ids) if isinstance(side, Columns) else ids).values
            totals.update(rows=len(ids), tokens=len(words), unknown=int(np.sum(words == UNK)))
            totals.update(trimmed=int(np.sum(ids.lengths > limit)))
            totals["longest"] = max(totals["longest"], int(ids.lengths.max(initial=0)))
    return totals


def _describe(totals: Counter[str]) -> dict[str, float]:
    return {
        "mean_length": round(totals["tokens"] / max(totals["rows"], 1), 2),
        "longest": totals["longest"],
        "trimmed_rows": totals["trimmed"],
        "unknown_rate": round(totals["unknown"] / max(totals["tokens"], 1), 6),
    }


def _coverage(dataset: str, codec: Codec) -> dict[str, Any]:
    """The shares of the vocabulary, and of each split's tokens, that have a pretrained vector."""
    table = np.asarray(codec.vectors)
    covered = np.count_nonzero(table, axis=1) > 0
    shares = {"vocabulary": covered.sum() / (len(codec.inputs) - len(SPECIALS))}
    for split in SPLITS:
        ids = Ragged.load(tensors_dir(dataset, split) / "input").values
        shares[split] = np.count_nonzero(covered[ids]) / max(len(ids), 1)
    coverage = {name: round(float(share), 6) for name, share in shares.items()}
    return {"name": codec.vocab.vectors, "width": table.shape[1], "coverage": coverage}


def _show(description: dict[str, Any]) -> None:
    for name, size in description.get("vocabulary", {}).items():
        print(f"{name}: {size:,} tokens in the vocabulary")
    if vectors := description.get("vectors"):
        shares = vectors["coverage"]
        print(f"{vectors['name']} covers {shares['vocabulary']:.1%} of them, and {shares['valid']:.1%} of valid's text")
    for split, figures in description["splits"].items():
        for side in "input", "target":
            if side in figures and figures[side]["trimmed_rows"]:
                print(f"{split}: {figures[side]['trimmed_rows']:,} {side}s are longer than tokenize.max_length")
