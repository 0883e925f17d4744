"""Excel workbooks."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import openpyxl
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from textmill.config import choose
from textmill.errors import UserError
from textmill.runtime.cells import canonical_number
from textmill.sources.reading import (
    HEAD_ROWS,
    ReadOptions,
    Table,
    are_numbers,
    as_cell,
    count_found,
    header_rank,
    locate,
    no_rows,
    numbered,
)


def read_workbook(path: Path, binary: IO[bytes], columns: Sequence[str], options: ReadOptions, numeric: bool) -> Table:
    """The one sheet that holds `columns`, which are `numeric` features or else texts."""
    with _parsing(path):
        sheets = {sheet.title: sheet for sheet in openpyxl.load_workbook(binary, True, data_only=True).worksheets}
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


def _read_sheet(path: Path, sheet: Any, columns: Sequence[str], options: ReadOptions, numeric: bool) -> Table:
    """The sheet is read whole, since its width and its merged cells are known only at its end."""
    name = f"{path}, sheet {sheet.title!r}"
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    unread = map(_cells, sheet.iter_rows())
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
        for left, top, right, bottom in _merged_ranges(sheet):
            if top > start + named:
                _spread(rows[top - 1 : bottom], range(left - 1, min(right, width)), positions, numeric)
    header = _padded(rows[start], width) if named else numbered(width)
    body = enumerate((_padded(cells, width) for cells in rows[start + named :]), start + named + 1)
    return Table(name, header, positions, body, named, unit="row")


def _merged_ranges(sheet: Any) -> list[Any]:
    """Left, top, right and bottom, from 1. openpyxl gives them only if it builds an object for every cell."""
    ranges = []

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell"):
            ranges.append(range_boundaries(attributes["ref"]))

    parser = expat.ParserCreate()
    parser.StartElementHandler = note
    with sheet._get_source() as source:
        parser.ParseFile(source)
    return ranges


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


def _cells(row: Any) -> list[str]:
    cells = list(map(_shown, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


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
