"""A row's several labels, as users write them: separated, as a list or a mapping, or in a column each."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from textmill.runtime.cells import ERROR_VALUES, canonical_number
from textmill.runtime.codecs.labels import LabelSets, join_labels, split_labels
from textmill.runtime.normalize import normalize
from textmill.sources.classes import listed_labels

_WORDS = dict.fromkeys(["yes", "y", "x", "t", "✓", "✔"], True) | dict.fromkeys(["no", "n", "f"], False)
_BRACKETS = re.compile(r"\[.*\]|\{.*\}|\((?:['\"].*|[\d, ]*)\)|set\(\)")
_ANGLED = re.compile(r"(?:<[^<>]+>)+")
"""As Stack Exchange exports its tags."""
_MOST_PARSED = 100_000
"""Characters of a list."""
_TWO_MARKS = "seems to mark two labels that have no names; give each a column of its own"


class BadLabels(ValueError):
    def __init__(self, reason: str, column: int = 0) -> None:
        """`column` counts among the columns of labels."""
        super().__init__(reason)
        self.column = column


class SetReader:
    """From a row's cells in the columns `names` to its set as it is written, or to None if that is not known."""

    def __init__(self, names: Sequence[str], separator: str, sample: Iterable[str] = ()) -> None:
        """`sample` holds the cells of the first rows."""
        self._names, self._separator = names, separator
        self._hold_names = _are_names(sample) if len(names) > 1 else None
        """Whether several columns hold labels, as `tag1` and `tag2` would, or marks."""
        self._pairs: set[bool] = set()
        """Whether the sets so far are made of one mark of each kind."""
        self.read = lru_cache(maxsize=4096)(self._read)

    def passes_over(self, cells: Sequence[str]) -> bool:
        """Whether a cell that could be a label's name, as `NA` could, is read as empty."""
        return bool(self._hold_names) and any(cell.strip() and _is_missing(cell) for cell in cells)

    def finish(self) -> None:
        """`[0, 1]` names the labels 0 and 1 only in a column where some row has others."""
        if len(self._names) == 1 and self._pairs == {True}:
            raise BadLabels(f"every cell, as [0, 1] does, {_TWO_MARKS}")

    def _read(self, cells: tuple[str, ...]) -> str | None:
        if any(cell.strip() in ERROR_VALUES for cell in cells):
            return None
        labels = self._of_columns(cells) if len(cells) > 1 else _of_cell(cells[0], self._separator)
        if labels := list(filter(None, map(normalize, labels))):
            self._pairs.add(sorted(map(_as_mark, labels)) in (["0", "1"], ["false", "true"]))
        return join_labels(labels)

    def _of_columns(self, cells: Sequence[str]) -> list[str]:
        if self._hold_names is None:
            self._hold_names = _are_names(cells)
        labels = []
        for column, (name, cell) in enumerate(zip(self._names, cells, strict=True)):
            if not self._hold_names:
                labels += [name] * _is_marked(cell, column)
            elif cell.strip() in ("0", "1"):
                raise BadLabels(f"{cell.strip()!r} is a mark, but other rows hold names of labels here", column)
            elif not _is_missing(cell):
                labels += _of_cell(cell, self._separator)
        return labels


def _are_names(cells: Iterable[str]) -> bool | None:
    """Rather than marks, by what most are. None if all are empty. A number such as 3.11 counts for neither."""
    filled = [cell for cell in cells if not _is_missing(cell)]
    if not filled:
        return None
    marks = 0
    for cell in filled:
        with suppress(BadLabels):
            _is_marked(cell)
            marks += 1
    return sum(map(_is_name, filled)) > marks


def _is_missing(cell: str) -> bool:
    with suppress(ValueError):
        return not canonical_number(cell)
    return False


def _as_mark(label: str) -> str:
    return label.strip().lower().removesuffix(".0")


def _of_cell(cell: str, separator: str) -> list[str]:
    text = cell.strip()
    if len(text) > _MOST_PARSED:
        raise BadLabels(f"it is past the limit of {_MOST_PARSED:,} characters")
    if _BRACKETS.fullmatch(flat := normalize(text)) and (found := _of_collection(flat)) is not None:
        labels = found
    elif _ANGLED.fullmatch(flat):
        labels = re.split("[<>]", flat)
    elif separator == "," and '"' in text:  # As textmill itself writes a label that holds a comma.
        labels = next(csv.reader([flat], skipinitialspace=True))
    else:
        labels = re.split("[,，\n]", text) if separator == "," else text.split(separator if separator != " " else None)
    marks = list(map(_as_mark, labels))
    if set(marks) <= {"0", "1", "true", "false"} and len(set(marks)) < len(marks):
        if len(marks) == 2:
            raise BadLabels(f"{text!r} {_TWO_MARKS}")
        return [str(place) for place, mark in enumerate(marks) if _is_marked(mark)]
    return labels


def _of_collection(text: str) -> list[str] | None:
    """None if the brackets are part of the labels, as in `[bug], [ui]`."""
    if (listed := listed_labels(text)) != [text]:
        return listed
    value = _parsed(text)
    if isinstance(value, list) and all(isinstance(item, list | tuple) and len(item) == 2 for item in value):
        value = {str(label): mark for label, mark in value}  # Parquet's maps.
    if isinstance(value, Mapping):
        return [str(label) for label, mark in value.items() if mark is not None and _is_marked(str(mark))]
    if isinstance(value, list | tuple | set):
        if not all(isinstance(item, str | int | float) for item in value):
            raise BadLabels(f"{text[:60]!r} is not a list of names, nor a mapping from names to 0 or 1")
        return list(map(str, value))
    inside = text[1:-1]  # As in [a, b], or PostgreSQL's {a,"b c"}.
    return None if text[-1] in inside else next(csv.reader([inside], skipinitialspace=True), [])


def _parsed(text: str) -> Any:
    for parse in json.loads, ast.literal_eval:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _is_name(cell: str) -> bool:
    with suppress(ValueError):
        canonical_number(cell.replace(",", "."))
        return False
    return cell.strip().lower() not in _WORDS


def _is_marked(cell: str, column: int = 0) -> bool:
    """A fraction is the share of those who gave the label, and counts from a half up."""
    if (word := cell.strip().lower()) in _WORDS:
        return _WORDS[word]
    with suppress(ValueError):
        if 0 <= (number := float(canonical_number(word.replace(",", ".")) or 0)) <= 1:
            return number >= 0.5
    raise BadLabels(f"{cell[:40]!r} does not say whether the row has a label; write 1 or 0, or yes or no", column)


def count_labels(sets: Mapping[str, int]) -> Counter[str]:
    """From the rows of each written set to those of each label."""
    labels: Counter[str] = Counter()
    for written, rows in sets.items():
        labels.update(dict.fromkeys(split_labels(written), rows))
    return labels


def rarest_labels(sets: Sequence[str], set_of_row: np.ndarray) -> np.ndarray:
    """Each row's rarest label, which stands for its class when rows are shared out. No label is one more class.

    A label that is never the rarest still gets a row, since a split keeps each class in train.
    """
    counts = count_labels(dict(zip(sets, np.bincount(set_of_row, minlength=len(sets)).tolist(), strict=True)))
    labels = LabelSets(sorted(counts, key=lambda label: (counts[label], label)))
    rows = labels.encode(sets).take(set_of_row)
    classes, owners = np.full(len(rows), len(labels)), rows.owners
    np.minimum.at(classes, owners, rows.values)
    sizes = np.bincount(classes, minlength=len(labels))
    for label in np.flatnonzero(sizes[: len(labels)] == 0):
        holders = owners[rows.values == label]
        row = holders[sizes[classes[holders]].argmax()]
        if sizes[classes[row]] > 1:  # Or it is in train already, as the only row of another label.
            sizes[classes[row]] -= 1
            classes[row], sizes[label] = label, 1
    return np.unique(classes, return_inverse=True)[1]
