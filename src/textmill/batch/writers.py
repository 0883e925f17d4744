"""Writing a user's table back with new columns, in any of the formats that are read."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from textmill.batch.lines import json_line
from textmill.errors import UserError
from textmill.evaluation.spreadsheet import as_text
from textmill.sources.formats.json_rows import decode_json
from textmill.sources.formats.names import named_format
from textmill.sources.formats.opening import input_format
from textmill.sources.reading import Table, open_bytes, read_lines, read_text

Cell = str | float | None
Answered = tuple[int, list[str], list[Cell]]
"""A row's line, its own cells and its new ones."""
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]{0,3}[1-9])?")
_SHEET_ROWS, _SHEET_CELL = 1_048_576, 32_767


def write_table(
    source: Path,
    encoding: str,
    table: Table,
    names: list[str],
    rows: Iterator[Answered],
    out: BinaryIO,
    named: Path | None,
    decimal: str,
) -> None:
    """In the format that `named` ends in. With no name, JSON stays so and all else becomes delimited text."""
    given = "folder" if source.is_dir() else input_format(source, encoding)
    wanted = named_format(named) if named else given if given in ("json", "jsonl") else "delimited"
    if wanted in ("po", "xliff"):
        raise UserError(f"{named}: only a file of that format is written so; name a table, such as CSV or xlsx")
    if wanted == "json" and given != "jsonl":
        document = (
            decode_json(source, read_text(source, encoding), json.JSONDecoder(strict=False))
            if given == "json"
            else None
        )
        _write_array(document, table, names, rows, out)
    elif wanted in ("json", "jsonl"):
        lines = _extended_lines(source, encoding, names, rows) if given == "jsonl" else _new_lines(table, names, rows)
        out.writelines(f"{line}\n".encode() for line in lines)
    elif wanted == "parquet":
        _write_parquet(source if given == "parquet" else None, table, names, rows, out)
    elif wanted == "xlsx":
        _write_workbook(table, names, rows, out)
    else:
        _write_delimited(table, names, rows, out, named, decimal)


def _write_delimited(
    table: Table, names: list[str], rows: Iterator[Answered], out: BinaryIO, named: Path | None, decimal: str
) -> None:
    def cell(value: Cell) -> Cell:
        if isinstance(value, str):
            return as_text(value)
        return value if value is None or decimal == "." else str(value).replace(".", decimal)

    suffix, delimiter = named.suffix.lower() if named else "", table.delimiter or ","
    delimiter = "\t" if suffix == ".tsv" else "," if suffix == ".csv" and delimiter == "\t" else delimiter
    # Without the byte order mark, Excel reads a file in the system's legacy encoding.
    text = io.TextIOWrapper(out, "utf-8-sig" if suffix == ".csv" else "utf-8", newline="")
    try:
        # All text is quoted, since a spreadsheet may split cells at another character than the delimiter.
        writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        if table.has_header:
            writer.writerow(map(as_text, table.header + names))
        writer.writerows(map(cell, [*own, *new]) for _, own, new in rows)
    finally:
        text.detach()


def _unique(header: list[str]) -> list[str]:
    return [name if name and name not in header[:index] else f"{name}_{index + 1}" for index, name in enumerate(header)]


def _new_lines(table: Table, names: list[str], rows: Iterator[Answered]) -> Iterator[str]:
    keys = _unique(table.header) + names
    return (json_line(dict(zip(keys, [*own, *new], strict=True))) for _, own, new in rows)


def _extended_lines(source: Path, encoding: str, names: list[str], rows: Iterator[Answered]) -> Iterator[str]:
    """The user's objects stay as they were written."""
    for line, (_, _, new) in zip(read_lines(source, encoding), rows, strict=True):
        start = line.strip().removesuffix("}").rstrip()
        added = json_line(dict(zip(names, new, strict=True)))
        yield start and (added if start == "{" else f"{start}, {added[1:]}")


def _write_array(document: Any, table: Table, names: list[str], rows: Iterator[Answered], out: BinaryIO) -> None:
    """If the user's `document` is a list of objects, they keep their types and nesting."""
    if isinstance(document, list) and all(isinstance(own, dict) for own in document):
        answers = (dict(zip(names, new, strict=True)) for *_, new in rows)
        lines: Iterator[str] = (json_line(own | new) for own, new in zip(document, answers, strict=True))
    else:
        lines = _new_lines(table, names, rows)
    out.write(b"[")
    out.writelines(f"{',' * bool(index)}\n{line}".encode(errors="backslashreplace") for index, line in enumerate(lines))
    out.write(b"\n]\n")


def _write_parquet(
    source: Path | None, table: Table, names: list[str], rows: Iterator[Answered], out: BinaryIO
) -> None:
    """From a Parquet `source`, the columns keep their types."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def blocks() -> Iterator[tuple[Any, list[Answered]]]:
        if source:
            with open_bytes(source) as binary:
                for batch in pq.ParquetFile(binary).iter_batches(8192):
                    yield pa.Table.from_batches([batch]), list(islice(rows, len(batch)))
        while block := list(islice(rows, 8192)):
            columns = [pa.array(column, pa.string()) for column in zip(*(own for _, own, _ in block), strict=True)]
            yield pa.table(columns, _unique(table.header)), block

    writer = None
    for own, block in blocks():
        for index, name in enumerate(names):
            own = own.append_column(name, pa.array([new[index] for *_, new in block], ("string", "float64")[index % 2]))
        writer = writer or pq.ParquetWriter(out, own.schema)
        writer.write_table(own)
    if writer is None:
        raise UserError(f"{table.name}: the file has no rows")
    writer.close()


def _write_workbook(table: Table, names: list[str], rows: Iterator[Answered], out: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    def cell(value: Cell) -> Any:
        if not isinstance(value, str) or not value:
            return value if value != "" else None
        if _PLAIN_NUMBER.fullmatch(value):
            return float(value)
        if len(value) > _SHEET_CELL:
            raise UserError(f"a workbook's cell holds {_SHEET_CELL:,} characters at most; write CSV or Parquet")
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        text.data_type = "s"  # Never a formula.
        return text

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Predictions")
    try:
        if table.has_header:
            sheet.append(list(map(cell, table.header + names)))
        for number, (_, own, new) in enumerate(rows, 2):
            if number > _SHEET_ROWS:
                raise UserError(f"a workbook holds {_SHEET_ROWS:,} rows at most; write CSV or Parquet")
            sheet.append(list(map(cell, [*own, *new])))
    finally:
        book.save(out)
