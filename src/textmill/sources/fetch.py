"""The fetch stage: a source becomes three splits, its schema and a summary."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from textmill.config import choose, parse
from textmill.errors import UserError
from textmill.files import hash_files, replacing_dir, write_json
from textmill.sources.carve import held_out_rows
from textmill.sources.files import FilesSource
from textmill.sources.generated import DigitsSource, GaussiansSource, XorSource
from textmill.sources.holding_out import hold_out
from textmill.sources.hub import HubSource
from textmill.sources.label_sets import count_labels
from textmill.sources.reading import Table
from textmill.sources.rows import BLOCK_ROWS, Block, write_rows
from textmill.sources.separation import check_marks, check_shares, describe_marks
from textmill.sources.settings import Source
from textmill.sources.spool import Spool
from textmill.workspace.layout import SPLITS

KINDS: dict[str, type[Source]] = {
    "files": FilesSource,
    "hub": HubSource,
    "gaussians": GaussiansSource,
    "xor": XorSource,
    "digits": DigitsSource,
}
_BLOCK_BYTES = 32 << 20
Summary = dict[str, Any]


def parse_source(name: str, entry: dict[str, Any]) -> Source:
    return parse(KINDS[choose(entry.get("kind"), KINDS, f"sources.{name}.kind")], entry, f"sources.{name}")


def fetch(name: str, source: Source, out: Path) -> Summary:
    """Write the folder `out`, whole or not at all."""
    with replacing_dir(out) as folder, TemporaryDirectory(dir=folder) as scratch:
        return write_splits(name, source, source.tables(name, Path(scratch)), folder)


def write_splits(name: str, source: Source, tables: Iterable[tuple[str, Table]], folder: Path) -> Summary:
    """Rows wait on disk until train's have been counted and shared out."""
    schema = source.describe()
    with TemporaryDirectory(dir=folder) as scratch:
        given: dict[str, Spool] = {}
        for split, table in tables:
            given[split] = Spool(Path(scratch, split), table, source, given.get("train"))
        for split, expected in getattr(source, "expect", {}).items():
            _check(f"sources.{name}.expect.{split}", expected.model_dump(exclude_none=True), given.get(split))
        owner = _share_out(name, source, given)
        splits, marks = {}, {}
        for index, split in enumerate(SPLITS):
            spool = given.get(split)
            holder, chosen = (spool, None) if spool and split != "train" else (given["train"], owner == index)
            marks[split] = holder.carried.marks(chosen, carved=not spool)
            splits[split] = {
                **_write_split(folder / f"{split}.parquet", holder, chosen),
                "carved": not spool,
                "skipped": dict(spool.skipped) if spool else {},
                "repaired": spool.repairs if spool else {},
                **describe_marks(split, marks),
            }
            if spool and spool.renamed:
                splits[split]["joined"] = spool.renamed
            if spool and spool.warnings:
                splits[split].setdefault("warnings", []).extend(spool.warnings)
            for column in holder.carried.lacking:
                splits[split].setdefault("warnings", []).append(
                    f'the column "{column}" is missing, and counts as empty.'
                )
    write_json(folder / "schema.json", schema.model_dump(mode="json"))
    write_json(folder / "summary.json", {"splits": splits})
    return {"splits": splits}


def _check(key: str, expected: dict[str, Any], spool: Spool | None) -> None:
    if spool is None:
        raise UserError(f"{key}: the source has no such split; is a file missing from the mirror?")
    found = {"rows": spool.rows, "digest": hash_files(spool.path)}
    for what, value in expected.items():
        if found[what] != value:
            raise UserError(
                f"{key}.{what}: expected {value}, found {found[what]}. The hub or the mirror holds other data; "
                "get the right files, or change the value if the new ones are meant"
            )


def _share_out(name: str, source: Source, given: dict[str, Spool]) -> np.ndarray:
    """For each row of the train table, the index of the split that gets it."""
    train = given["train"]
    asked = {"valid": source.valid_size, "test": source.test_size}
    for split in asked.keys() & given.keys():
        if asked.pop(split) is not None:
            raise UserError(f"sources.{name}.{split}_size: the source brings its own {split} split; remove one of them")
    sizes = {split: held_out_rows(split, size, train.rows) for split, size in asked.items()}
    if any(asked.values()) and sum(sizes.values()) >= train.rows:
        raise UserError(
            f"sources.{name}: valid_size and test_size hold out {sum(sizes.values()):,} of {train.rows:,} rows, "
            "which leaves none to train on; lower them"
        )
    check_marks(train.name, source.carried(), train.carried.marks(), 1 + len(sizes))
    ties = train.ties()
    owner = hold_out(ties, sizes, source.seed)
    check_shares(train.name, ties, owner, sizes)
    return owner


def _write_split(path: Path, spool: Spool, chosen: np.ndarray | None) -> Summary:
    """The digest is of the inputs and targets alone."""
    digest, rows, classified = hashlib.sha256(), 0, bool(spool.classes)
    classes: Counter[str] = Counter()

    def blocks() -> Iterator[Block]:
        nonlocal rows
        for chunk in _chunks(spool.lines(chosen)):
            digest.update(chunk)
            # Normalized text holds no line feed, and a tab only between the cells of an input.
            inputs, _, targets = zip(*(line.rpartition("\t") for line in chunk[:-1].decode().split("\n")), strict=True)
            rows += len(inputs)
            classes.update(targets if classified else ())
            yield {"input": list(inputs), "target": list(targets)}

    write_rows(path, ("input", "target", *spool.carried.columns), spool.carried.beside(blocks(), chosen))
    counts: Summary = {"classes": dict(sorted(classes.items()))} if classified else {}
    if spool.of_sets:
        counts = {"classes": dict(sorted(count_labels(classes).items())), "rows_with_no_label": classes[""]}
    return {"rows": rows, "digest": digest.hexdigest(), **counts}


def _chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    chunk, size = [], 0
    for line in lines:
        chunk.append(line)
        size += len(line)
        if len(chunk) == BLOCK_ROWS or size > _BLOCK_BYTES:
            yield b"".join(chunk)
            chunk, size = [], 0
    if chunk:
        yield b"".join(chunk)
