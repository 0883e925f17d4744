"""CSV and its kin. The user's column names settle the delimiter and where the table starts."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from statistics import median_low
from typing import TYPE_CHECKING, Final

from textmill.errors import UserError
from textmill.runtime.normalize import MOST_CHARACTERS
from textmill.sources.reading import (
    HEAD_ROWS,
    MAX_LINE,
    File,
    ReadOptions,
    Row,
    Table,
    are_numbers,
    count_found,
    header_rank,
    locate,
    no_rows,
    numbered,
)

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = "\t;|,"
"""Those that are rarest within text come first, and win a tie."""
_ONE_COLUMN = "\x1f"
_QUOTING_OFF = "If quotes are ordinary characters in this file, pass --quoting off (`quoting: off` in params.yaml)"
_OTHER_QUOTE = """If cells are quoted with another character, name it, as in --quote "'" (`quote:` in params.yaml)"""
_SINGLE_QUOTED = re.compile(r"'(?:[^']|'')*+'")
REJOINED = "text that had spilled into unnamed columns"


def read_delimited(
    path: File, lines: Iterator[str], columns: Sequence[str], options: ReadOptions, texts: int | None
) -> Table:
    csv.field_size_limit(MOST_CHARACTERS)
    head = _head(lines)
    named = options.has_header(columns)
    start, delimiter = _find_start(path, head, columns, options)
    spaced = named and f"{delimiter} " in head[start] and delimiter != "\t"
    first = _split(head[start], delimiter, options, spaced)
    splitter = delimiter if len(first) > 1 else _ONE_COLUMN

    def parse(source: Iterable[str]) -> Iterator[Row]:
        return _parse(path, islice(source, start, None), start, splitter, options, spaced)

    rows = parse(chain(head, lines))
    header = next(rows)[1] if named else numbered(len(first))
    if (
        named
        and options.quote != "'"
        and count_found([cell.strip("' ") for cell in header], columns) > count_found(header, columns)
    ):
        raise _in_single_quotes(path, start + 1)
    table = Table(str(path), header, locate(str(path), header, columns, named), rows, named, delimiter)
    sample: list[Row] = []
    with suppress(UserError):  # The head may end inside a quoted cell. Real faults are raised by `rows`.
        sample.extend(parse(head))
    if options.quoting == "auto" and options.quote != "'":
        _check_single_quotes(table, sample[named:])
    table.rows = _fit(table, rows, sample, table.positions[:texts], options)
    return table


def _check_single_quotes(table: Table, sample: list[Row]) -> None:
    """Speech is quoted here and there. A program quotes a whole column, or doubles the quotes within a cell."""
    for position in table.positions:
        cells = {line: cell for line, row in sample if len(row) > position and (cell := row[position].strip())}
        quoted = [line for line, cell in cells.items() if _SINGLE_QUOTED.fullmatch(cell)]
        if 2 * len(quoted) > len(cells) > 1 or any("''" in cells[line][1:-1] for line in quoted):
            raise _in_single_quotes(table.name, quoted[0])


def _in_single_quotes(name: object, line: int) -> UserError:
    return UserError(
        f"""{name}: line {line} seems to have its cells in single quotes; pass --quote "'" (`quote: "'"` in """
        "params.yaml). If those quotes are part of the text, pass --quoting on"
    )


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == HEAD_ROWS or size > MAX_LINE:
            break
    return head


def _reader(lines: Iterable[str], delimiter: str, options: ReadOptions, spaced: bool, strict: bool) -> Reader:
    # The csv module would take a lone carriage return for the end of a row.
    lines = (line.rstrip("\r\n").replace("\r", " ") + "\n" if "\r" in line else line for line in lines)
    quoting: Final = csv.QUOTE_NONE if options.quoting == "off" else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=delimiter, quotechar=options.quote, quoting=quoting, skipinitialspace=spaced, strict=strict
    )


def _split(line: str, delimiter: str, options: ReadOptions, spaced: bool = True) -> list[str]:
    return next(_reader([line[:MOST_CHARACTERS]], delimiter, options, spaced, strict=False), [])


def _find_start(path: File, head: list[str], columns: Sequence[str], options: ReadOptions) -> tuple[int, str]:
    """The index of the table's first line, and its delimiter."""
    filled = [i for i, line in enumerate(head) if line.strip(DELIMITERS + " \r\n") and not line.startswith("sep=")]
    if not filled:
        raise no_rows(path)
    best: tuple[tuple[int, int], int, str] = ((-1, 0), 0, ",")
    for index in filled if options.has_header(columns) else []:
        for delimiter in [mark for mark in DELIMITERS if mark in head[index]] or [_usual_delimiter(path)]:
            rank = header_rank(_split(head[index], delimiter, options), columns)
            if rank[0] == len(columns):
                return index, delimiter
            if rank > best[0]:
                best = rank, index, delimiter
    if options.has_header(columns) and not are_numbers(columns):
        return best[1:]

    def evenness(delimiter: str) -> tuple[int, int]:
        """In a tie, the wrong one leaves more quotes within cells."""
        rows = [_split(head[index], delimiter, options) for index in filled]
        widths = list(map(len, rows))
        return widths.count(widths[0]) * (widths[0] > 1), -sum(options.quote in cell for row in rows for cell in row)

    delimiter = max(DELIMITERS, key=evenness)
    return filled[0], delimiter if evenness(delimiter)[0] else _usual_delimiter(path)


def _usual_delimiter(path: File) -> str:
    return "\t" if ".tsv" in path.name.lower() else ","


def _parse(
    path: File, lines: Iterable[str], start: int, delimiter: str, options: ReadOptions, spaced: bool
) -> Iterator[Row]:
    reader = _reader(lines, delimiter, options, spaced, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        last = start + reader.line_num
        if "field limit" in str(error) and last == line:
            raise UserError(
                f"{path}: line {line} has a cell past the limit of {MOST_CHARACTERS:,} characters"
            ) from None
        if "field limit" in str(error):
            fault = f"is not closed within the limit of {MOST_CHARACTERS:,} characters for a cell"
        elif "end of data" in str(error):
            fault = "is never closed"
        else:
            fault = f"is never closed, or has more text after its closing quote on line {last}"
        raise UserError(f"{path}: a quote opened on line {line} {fault}. {_QUOTING_OFF}. {_OTHER_QUOTE}") from None


def _used_width(header: Sequence[str], sample: Sequence[Row]) -> int:
    """The header's width without unnamed columns at its end, unless most rows fill them."""
    width = len(header)
    while width > 1 and not header[width - 1].strip():
        if 2 * sum(len(cells) >= width and bool(cells[width - 1].strip()) for _, cells in sample) >= len(sample) > 4:
            break
        width -= 1
    return width


def _fit(
    table: Table, rows: Iterator[Row], sample: list[Row], texts: Sequence[int], options: ReadOptions
) -> Iterator[Row]:
    """Make every row as wide as the header, where that loses and shifts nothing."""
    width, used, needed = len(table.header), _used_width(table.header, sample), max(table.positions) + 1
    # Where the last column may be empty, one more empty field can mean that an unquoted delimiter shifted the row.
    widest = MAX_LINE if needed == used else max(width, median_low([len(cells) for _, cells in sample[1:]] or [0]))
    wary = table.delimiter == "\t" and options.quoting == "auto"
    above = "the header" if table.has_header else "the first row"
    for line, cells in rows:
        if len(cells) > used and any(cell.strip() for cell in cells[0 if len(cells) > widest else used :]):
            fields = len(cells)
            while not cells[-1].strip():
                cells.pop()
            if len(cells) > width or used - 1 not in texts:
                raise UserError(
                    f"{table.name}: line {line} has more fields than {above} ({fields}, not {used}). Put quotes "
                    f"around a cell that holds {table.delimiter!r}, or give every column a name. {_OTHER_QUOTE}"
                )
            cells[used - 1 :] = [str(table.delimiter).join(cells[used - 1 :])]
            table.repairs[REJOINED] = table.repairs.get(REJOINED, 0) + 1
        if len(cells) != width:
            if len(cells) < needed and any(cell.strip() for cell in cells):
                raise UserError(
                    f"{table.name}: line {line} has fewer fields than {above} ({len(cells)}, not {used}). Complete "
                    f"or delete the line, or put quotes around a cell that holds a line break. {_OTHER_QUOTE}"
                )
            cells = (cells + [""] * width)[:width]
        if wary and any("\n" in cell and cell.count("\t") >= cell.count("\n") * max(used - 1, 1) for cell in cells):
            raise UserError(
                f"{table.name}: a quote opened on line {line} is closed only on a later line, and holds what looks "
                f"like whole rows. {_QUOTING_OFF}; if the cell is meant so, pass --quoting on"
            )
        yield line, cells
