"""One table's examples, waiting on disk as lines of `input<tab>target`."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from textmill.errors import UserError
from textmill.runtime.codecs.labels import join_labels, split_labels
from textmill.sources.carried import Carried
from textmill.sources.classes import check_classes, check_known, check_labels, check_shared, usual_spellings
from textmill.sources.examples import read_examples
from textmill.sources.label_sets import count_labels, rarest_labels
from textmill.sources.reading import Table, no_rows
from textmill.sources.settings import Source
from textmill.sources.ties import Inputs, Ties

_RESPELLED = "another spelling of a class"
_BLOCK_CHARACTERS = 100_000


class Spool:
    """Memory holds only a few numbers for each row of train."""

    def __init__(self, path: Path, table: Table, source: Source, train: Spool | None) -> None:
        """`train` is None for the train table itself."""
        self.path, self.name, self.repairs, self.rows = path, table.name, table.repairs, 0
        self.skipped, self.warnings = table.skipped, table.warnings
        self.classes: Counter[str] = Counter()
        self.carried = Carried(path.with_suffix(".carried"), table, source)
        self._schema = source.describe()
        self.of_sets = self._schema.task == "multilabel"
        self._inputs = Inputs(self._schema, source.seed)
        self._class_ids: dict[str, int] = {}
        self._row_classes = array("i")
        decimal, as_classes = getattr(source, "decimal", None), getattr(source, "as_classes", True)
        separator = getattr(source, "separator", ",")
        examples = read_examples(table, self._schema, self.skipped, bool(train), decimal, as_classes, separator)
        self._write(table, examples, not train)
        if not self.rows:
            reasons = "".join(f"; {count:,} skipped for having {reason}" for reason, count in self.skipped.items())
            raise UserError(f"{no_rows(table.name)}{reasons}")
        self.carried.finish(train.carried if train else None)
        self.renamed: dict[str, str] = {}
        where = f'{table.name}, column "{table.header[table.positions[-1]]}"'
        if self.of_sets:
            self.classes = count_labels(self.classes)
            if not self.classes:
                raise UserError(f"{where}: no row has a label")
        if not as_classes:
            self._rename(usual_spellings(self.classes, train.classes if train else ()))
        if train and self.classes:
            check_shared(table.name, self.classes, train.classes)
            if not as_classes:
                check_known(table.name, self.classes, train.classes)
        if self.classes and not as_classes:
            # A held-out file is judged with train, since alone it may be too small to tell.
            classes = self.classes + train.classes if train else self.classes
            if not self.of_sets:
                check_classes(where, classes)
            elif len(table.positions) == len(self._schema.inputs) + 1:
                rows = self.rows + (train.rows if train else 0)
                check_labels(where, classes, rows, "separator" not in source.model_fields_set)

    def _rename(self, spellings: dict[str, str]) -> None:
        self.renamed = spellings
        for label, usual in spellings.items():
            self.classes[usual] += (rows := self.classes.pop(label))
            self.repairs[_RESPELLED] = self.repairs.get(_RESPELLED, 0) + rows

    def _write(self, table: Table, examples: Iterator[tuple[int, str, str, list[str]]], to_carve: bool) -> None:
        classified = self._schema.task != "translation"
        waiting: list[str] = []
        size = 0
        with self.path.open("wb") as file, self.carried.open() as beside:
            for line, text, target, cells in examples:
                try:
                    file.write(f"{text}\t{target}\n".encode())
                    self.carried.add(beside, line, cells)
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
                        self._inputs.add(waiting)
                        waiting, size = [], 0
        self._inputs.add(waiting)

    def lines(self, chosen: np.ndarray | None = None) -> Iterator[bytes]:
        """All of them or the `chosen` ones, with each class in one spelling."""
        with self.path.open("rb") as file:
            lines = file if chosen is None else compress(file, chosen.tobytes())
            yield from map(self._respelled, lines) if self.renamed else lines

    def _respelled(self, line: bytes) -> bytes:
        text, label = line[:-1].decode().rsplit("\t", 1)
        return f"{text}\t{self._usual(label)}\n".encode()

    def _usual(self, target: str) -> str:
        if self.of_sets:
            return join_labels(self.renamed.get(label, label) for label in split_labels(target))
        return self.renamed.get(target, target)

    def ties(self) -> Ties:
        """Of train's rows."""
        targets, classes = list(map(self._usual, self._class_ids)), np.frombuffer(self._row_classes, np.intc)
        if self.of_sets:
            classes = rarest_labels(targets, classes)
        else:
            classes = np.array([self._class_ids[label] for label in targets], np.intc)[classes]
        marks = self.carried.marks()
        ties = self._inputs.ties(classes, lambda chosen: (line.rpartition(b"\t")[0] for line in self.lines(chosen)))
        return replace(ties, groups=marks.groups, times=marks.times)
