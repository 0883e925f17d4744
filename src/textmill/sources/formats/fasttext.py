"""fastText's lines: a text, with each of its labels as a word that starts with `__label__`."""

import json
import re
from collections.abc import Iterator, Sequence

from textmill.errors import UserError
from textmill.sources.reading import File, Row, Table, are_numbers, first_lines, read_lines

_LABEL = re.compile(r"(?<![^\s\ufeff])\ufeff?__label__(\S+)")
_AT_AN_END = re.compile(r'^__label__[^\s,;|"]+,?(?:\s|$)|(?<![,;|])\s__label__[^\s,;|"]+$')
"""Not in a cell of delimited text."""
_SAMPLE_LINES = 20


def is_fasttext(path: File, encoding: str, columns: Sequence[str] = ()) -> bool:
    """Lines with tabs are a table if they have a header, or if the user counts their columns."""
    lines = first_lines(path, encoding, _SAMPLE_LINES)
    labelled = [bool(_AT_AN_END.search(line)) for line in lines]
    if lines and "\t" in lines[0] and (not labelled[0] or (columns and are_numbers(columns))):
        return False
    return any(labelled) and (labelled[0] or 2 * sum(labelled) >= len(lines))


def has_several_labels(path: File, encoding: str) -> bool:
    return any(len(_split(line)[1]) > 1 for line in read_lines(path, encoding))


def read_fasttext(path: File, lines: Iterator[str], columns: Sequence[str], texts: int | None) -> Table:
    """Whatever their names, the first of `columns` is the text and the second is its labels."""
    if len(columns) > 2 or texts not in (None, 1):
        raise UserError(f"{path} is in fastText's format, which has only one text and its labels")

    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            text, labels = _split(line)
            if "__label__" in text:
                raise UserError(f"{path}: line {number} has a __label__ with no name, or with no space before it")
            plain = len(labels) == 1 and re.fullmatch(r"[\w.-]+", labels[0])
            listed = json.dumps(labels, ensure_ascii=False) if text or labels else ""
            yield number, [text, labels[0] if plain else listed]

    return Table(str(path), ["text", "label"], [0, 1][: len(columns)], rows())


def _split(line: str) -> tuple[str, list[str]]:
    """fastText's own example files have a comma between the label and the text."""
    labels = (label for word in _LABEL.findall(line) for label in word.rstrip(",").split(",__label__"))
    return _LABEL.sub("", line).strip().removeprefix(", "), list(dict.fromkeys(labels))
