"""Excel workbooks."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from textmill.config import choose
from textmill.errors import UserError
from textmill.sources.reading import (
    HEAD_ROWS,
    ReadOptions,
    Row,
    Table,
    are_numbers,
    as_cell,
    count_found,
    header_rank,
    locate,
    no_rows,
    numbered,
)


def read_workbook(path: Path, binary: IO[bytes], columns: Sequence[str], options: ReadOptions) -> Table:
    """The one sheet that holds `columns`."""
    with _parsing(path):
        sheets = {sheet.title: sheet for sheet in openpyxl.load_workbook(binary, True, data_only=True).worksheets}
    titles = [choose(options.sheet, sheets, f"{path}: sheet")] if options.sheet else list(sheets)
    tables, errors = {}, []
    for title in titles:
        try:
            tables[title] = _read_sheet(path, sheets[title], columns, options)
        except UserError as error:
            errors.append(error)
    if len(tables) > 1:
        raise UserError(
            f"{path}: the sheets {', '.join(map(repr, tables))} all hold these columns; "
            "choose one with --sheet (`sheet:` in params.yaml)"
        )
    if not tables:
        raise errors[0] if errors else no_rows(path)
    return next(iter(tables.values()))


def _read_sheet(path: Path, sheet: Any, columns: Sequence[str], options: ReadOptions) -> Table:
    name, rows = f"{path}, sheet {sheet.title!r}", _rows(path, sheet)
    head = list(islice(rows, HEAD_ROWS))
    filled = [index for index, (_, cells) in enumerate(head) if any(cells)]
    if not filled:
        raise no_rows(name)
    named = options.has_header(columns)
    start = max(filled, key=lambda index: header_rank(head[index][1], columns))
    if not named or (are_numbers(columns) and count_found(head[start][1], columns) < len(columns)):
        start = filled[0]
    width = max(len(cells) for _, cells in head)
    blank = [""] * width
    header = (head[start][1] + blank)[:width] if named else numbered(width)
    fitted = ((number, (cells + blank)[:width]) for number, cells in chain(head[start + named :], rows))
    return Table(name, header, locate(name, header, columns, named), fitted, named, unit="row")


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    rows, number = sheet.iter_rows(), 0
    while True:
        with _parsing(path):
            block = [list(map(_shown, row)) for row in islice(rows, HEAD_ROWS)]
        if not block:
            return
        for cells in block:
            number += 1
            while cells and not cells[-1]:
                cells.pop()
            yield number, cells


def _shown(cell: Any) -> str:
    """A cell as Excel shows it, but with all its digits."""
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else as_cell(value)


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which play no part.
            yield
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise UserError(
            f"{path} is not a readable xlsx workbook ({error}); save it again as xlsx, with no password"
        ) from None
