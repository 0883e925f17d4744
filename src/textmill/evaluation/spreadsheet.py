"""CSV files whose cells a spreadsheet shows as text and never runs as formulas."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from textmill.files import replacing
from textmill.sources.rows import Block

_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBERS = re.compile(rf"{_NUMBER}(?:,(?:{_NUMBER})?)*|[-+]")


def as_text(cell: str) -> str:
    """With an apostrophe before what would be a formula. Numbers, such as the label -1, stay as they are."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBERS.fullmatch(cell) else cell


def as_typed(cell: str) -> str:
    """Undoes `as_text` exactly."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@contextmanager
def writing_csv(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[Sequence[str]]], None]]:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        # Where the list separator is a semicolon, a spreadsheet would start a new cell at one that is not quoted.
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        file.write(",".join(header) + "\n")
        yield lambda rows: writer.writerows(map(as_text, row) for row in rows)


@contextmanager
def writing_predictions(
    path: Path, columns: Collection[str]
) -> Iterator[Callable[[Block, Sequence[str], Sequence[float]], None]]:
    """Takes blocks of rows that have these `columns`, each with its answers and their scores."""
    carried = [name for name in ("line", "id", "split") if name in columns]

    def write(block: Block, answers: Sequence[str], scores: Sequence[float]) -> None:
        cells = block["input"], block["target"], answers, [f"{score:.6f}" for score in scores]
        write_rows(zip(*cells, *(block[name] for name in carried), strict=True))

    with writing_csv(path, ("input", "expected", "predicted", "score", *carried)) as write_rows:
        yield write


def read_csv(path: Path) -> Iterator[list[str]]:
    """The rows below the header, as they were given."""
    csv.field_size_limit(2**31 - 1)
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        next(rows)
        yield from ([as_typed(cell) for cell in row] for row in rows)


def read_answers(path: Path) -> Iterator[list[str]]:
    """The input, expected and predicted text of each row of a `predictions.csv`, which every release has written."""
    return (row[:3] for row in read_csv(path))
