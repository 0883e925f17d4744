"""Finding the user's table in a workbook: xlsx, xls, xlsb or ods."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import islice
from zipfile import ZipFile, is_zipfile

from textmill.config import choose
from textmill.errors import UserError
from textmill.runtime.cells import canonical_number
from textmill.sources.formats.sheets import Sheet, other_sheets, xlsx_sheets
from textmill.sources.reading import (
    HEAD_ROWS,
    File,
    ReadOptions,
    Table,
    are_numbers,
    count_found,
    header_rank,
    locate,
    no_rows,
    numbered,
    plain_name,
    read_whole,
)

MAX_UNPACKED = 2_000_000_000
"""Bytes. Every workbook but xls is a zip file."""


def read_workbook(path: File, columns: Sequence[str], options: ReadOptions, numeric: bool) -> Table:
    """The one sheet that holds `columns`, which are `numeric` features or else texts."""
    binary = BytesIO(read_whole(path))
    with _parsing(path):
        if is_zipfile(binary) and sum(part.file_size for part in ZipFile(binary).infolist()) > MAX_UNPACKED:
            raise UserError(f"{path} unpacks to more than the limit of {MAX_UNPACKED:,} bytes; save it as CSV")
        is_xlsx = plain_name(path).suffix.lower() in (".xlsx", ".xlsm")
        sheets = {sheet.title: sheet for sheet in (xlsx_sheets if is_xlsx else other_sheets)(binary)}
    titles = [choose(options.sheet, sheets, f"{path}: sheet")] if options.sheet else list(sheets)
    tables, errors = {}, []
    for title in titles:
        try:
            tables[title] = _read_sheet(path, sheets[title], columns, options, numeric)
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


def _read_sheet(path: File, sheet: Sheet, columns: Sequence[str], options: ReadOptions, numeric: bool) -> Table:
    """The sheet is read whole, since its width and its merged cells are known only at its end."""
    name = f"{path}, sheet {sheet.title!r}"
    unread = map(_trimmed, sheet.rows)
    with _parsing(path):
        rows = list(islice(unread, HEAD_ROWS))
    filled = [index for index, cells in enumerate(rows) if cells]
    if not filled:
        raise no_rows(name)
    named = options.has_header(columns)
    start = max(filled, key=lambda index: header_rank(rows[index], columns))
    if not named or (are_numbers(columns) and count_found(rows[start], columns) < len(columns)):
        start = filled[0]
    positions = locate(name, _padded(rows[start], max(map(len, rows))), columns, named)
    with _parsing(path):
        rows += unread
        width = max(map(len, rows))
        for left, top, right, bottom in sheet.merged:
            if top > start + named:
                _spread(rows[top - 1 : bottom], range(left - 1, min(right, width)), positions, numeric)
    header = _padded(rows[start], width) if named else numbered(width)
    body = enumerate((_padded(cells, width) for cells in rows[start + named :]), start + named + 1)
    return Table(name, header, positions, body, named, unit="row")


def _spread(rows: list[list[str]], span: range, positions: list[int], numeric: bool) -> None:
    """Give every cell of a merged range the value that it shows. A row with nothing of its own stays empty."""
    value = _padded(rows[0], span.start + 1)[span.start] if rows else ""
    if sum(position in span for position in positions) > 1 and not (numeric and _is_number(value)):
        return  # A heading across the table is not both a text and its label.
    for cells in filter(None, rows):
        cells += [""] * (span.stop - len(cells))
        cells[span.start : span.stop] = [value] * len(span)


def _is_number(cell: str) -> bool:
    with suppress(ValueError):
        return bool(canonical_number(cell))
    return False


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


@contextmanager
def _parsing(path: File) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which play no part.
            yield
    except UserError:
        raise
    except Exception as error:  # The libraries pass on whatever their zip and XML parsers raise.
        raise UserError(
            f"{path} is not a readable {plain_name(path).suffix[1:].lower()} workbook ({error}); open it in a "
            "spreadsheet and save it as xlsx, with no password"
        ) from None
