"""One table's examples, waiting on disk as lines of `input<tab>target`."""

from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from textmill.errors import UserError
from textmill.sources.carve import carve, common_rows
from textmill.sources.classes import check_classes, check_known, check_shared, usual_spellings
from textmill.sources.copies import (
    repeats_for_table,
    repeats_for_text,
    repeats_unless_duplicated,
    text_key,
    undisguised,
)
from textmill.sources.examples import read_examples
from textmill.sources.reading import Table, no_rows
from textmill.sources.settings import Source

_RESPELLED = "another spelling of a class"
_SAMPLE_CELLS, _SAMPLE_ROWS = 500_000, 100
_BLOCK_CHARACTERS = 100_000


class Spool:
    """Memory holds only a few numbers for each row of train."""

    def __init__(self, path: Path, table: Table, source: Source, train: "Spool | None") -> None:
        """`train` is None for the train table itself."""
        self.path, self.repairs, self.rows = path, table.repairs, 0
        self.skipped: Counter[str] = Counter()
        self.classes: Counter[str] = Counter()
        self._schema, self._seed = source.describe(), source.seed
        self._keys, self._repeats = bytearray(), array("i")
        self._spellings, self._copies = array("q"), array("q")  # Hashes that are only ever compared for equality.
        self._class_ids: dict[str, int] = {}
        self._row_classes = array("i")
        decimal, as_classes = getattr(source, "decimal", None), getattr(source, "as_classes", True)
        self._write(
            table, read_examples(table, self._schema, self.skipped, bool(train), decimal, as_classes), not train
        )
        if not self.rows:
            reasons = "".join(f"; {count:,} skipped for having {reason}" for reason, count in self.skipped.items())
            raise UserError(f"{no_rows(table.name)}{reasons}")
        self.renamed: dict[str, str] = {}
        if not as_classes:
            self._rename(usual_spellings(self.classes, train.classes if train else ()))
        if train and self.classes:
            check_shared(table.name, self.classes, train.classes)
            if not as_classes:
                check_known(table.name, self.classes, train.classes)
        if self.classes and not as_classes:
            # A held-out file is judged with train, since alone it may be too small to tell.
            classes = self.classes + train.classes if train else self.classes
            check_classes(f'{table.name}, column "{table.header[table.positions[-1]]}"', classes)

    def _rename(self, spellings: dict[str, str]) -> None:
        self.renamed = spellings
        for label, usual in spellings.items():
            self.classes[usual] += (rows := self.classes.pop(label))
            self.repairs[_RESPELLED] = self.repairs.get(_RESPELLED, 0) + rows

    def _write(self, table: Table, examples: Iterator[tuple[int, str, str]], to_carve: bool) -> None:
        classified = self._schema.task == "classification"
        waiting: list[str] = []
        size = 0
        with self.path.open("wb") as file:
            for line, text, target in examples:
                try:
                    file.write(f"{text}\t{target}\n".encode())
                except UnicodeEncodeError:
                    raise UserError(
                        f"{table.name}: {table.unit} {line} holds half of a character (a lone surrogate, as from an "
                        "emoji cut in two); delete it"
                    ) from None
                self.rows += 1
                if classified:
                    self.classes[target] += 1
                if to_carve:
                    self._row_classes.append(
                        self._class_ids.setdefault(target if classified else "", len(self._class_ids))
                    )
                    waiting.append(text)
                    if (size := size + len(text)) > _BLOCK_CHARACTERS:
                        self._note(waiting)
                        waiting, size = [], 0
        self._note(waiting)

    def _note(self, texts: list[str]) -> None:
        self._keys += b"".join([text_key(text, self._seed) for text in texts])
        if not self._schema.numeric:
            plain = undisguised(texts)
            self._spellings.extend(map(hash, texts))
            self._copies.extend(map(hash, plain))
            self._repeats.extend(map(repeats_for_text, plain))

    def lines(self, chosen: np.ndarray | None = None) -> Iterator[bytes]:
        """All of them or the `chosen` ones, with each class in one spelling."""
        with self.path.open("rb") as file:
            lines = file if chosen is None else compress(file, chosen.tobytes())
            yield from map(self._respelled, lines) if self.renamed else lines

    def _respelled(self, line: bytes) -> bytes:
        text, label = line[:-1].decode().split("\t")
        return f"{text}\t{self.renamed.get(label, label)}\n".encode()

    def carve(self, sizes: dict[str, int]) -> np.ndarray:
        """For each row of train, the index of the split that gets it."""
        class_ids = np.array([self._class_ids[self.renamed.get(label, label)] for label in self._class_ids], np.intc)
        keys, classes = np.frombuffer(self._keys, "<u8"), class_ids[np.frombuffer(self._row_classes, np.intc)]
        if self._schema.numeric:
            wanted = max(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self._schema.inputs))
            sample = self.lines(np.random.default_rng(0).permutation(self.rows) < wanted)
            common = common_rows(keys, keys, classes, repeats_for_table([line.split(b"\t")[0] for line in sample]))
        else:
            _, first_row, group_of_row, group_rows = np.unique(
                self._copies, return_index=True, return_inverse=True, return_counts=True
            )
            repeats = repeats_unless_duplicated(np.asarray(self._repeats)[first_row], group_rows)
            keys = keys[first_row][group_of_row]
            common = common_rows(keys, np.asarray(self._spellings), classes, repeats[group_of_row])
        return carve(keys, classes, common, sizes, self._seed)
