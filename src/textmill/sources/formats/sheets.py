"""A workbook's sheets as text. openpyxl reads xlsx, where it knows each cell's format, and calamine reads the rest."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any, NamedTuple
from xml.parsers import expat
from zipfile import ZipFile, is_zipfile

from textmill.sources.reading import as_cell

Range = tuple[int, int, int, int]
"""Left, top, right and bottom, from 1."""
_ODS_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "


class Sheet(NamedTuple):
    """Nothing is read until it is asked for."""

    title: str
    rows: Iterator[list[str]]
    merged: Iterator[Range]


def xlsx_sheets(binary: IO[bytes]) -> Iterator[Sheet]:
    import openpyxl

    for sheet in openpyxl.load_workbook(binary, True, data_only=True).worksheets:
        yield Sheet(sheet.title, _xlsx_rows(sheet), _xlsx_merged(sheet))


def _xlsx_rows(sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    def shown(cell: Any) -> str:
        if isinstance(cell.value, str):
            return str(unescape(cell.value))
        if type(cell.value) is int and set(cell.number_format) == {"0"}:
            return str(cell.value).zfill(len(cell.number_format))
        return _shown(cell.value)

    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    for row in sheet.iter_rows():
        yield list(map(shown, row))


def _xlsx_merged(sheet: Any) -> Iterator[Range]:
    """openpyxl gives these only if it builds an object for every cell."""
    from openpyxl.utils.cell import range_boundaries

    with sheet._get_source() as source:
        for tag, attributes in _start_tags(source):
            if tag.endswith("mergeCell"):
                yield range_boundaries(attributes["ref"])


def other_sheets(binary: IO[bytes]) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    is_ods = is_zipfile(binary) and "content.xml" in ZipFile(binary).namelist()
    binary.seek(0)
    book = CalamineWorkbook.from_filelike(binary)
    for title in (one.name for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet):
        sheet = book.get_sheet_by_name(title, load_merged_cells=not is_ods)
        yield Sheet(title, _other_rows(sheet), _ods_merged(binary, title) if is_ods else _other_merged(sheet))


def _other_rows(sheet: Any) -> Iterator[list[str]]:
    for row in sheet.to_python(skip_empty_area=False):
        yield list(map(_shown, row))


def _other_merged(sheet: Any) -> Iterator[Range]:
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        yield left + 1, top + 1, right + 1, bottom + 1


def _ods_merged(binary: IO[bytes], title: str) -> Iterator[Range]:
    """calamine does not give these."""

    def number(name: str) -> int:
        return int(attributes.get(f"{_ODS_TABLE}number-{name}", 1))

    within, row, next_row, column = False, 0, 1, 1
    with ZipFile(binary).open("content.xml") as content:
        for tag, attributes in _start_tags(content):
            if (name := tag.removeprefix(_ODS_TABLE)) == "table":
                within = attributes.get(f"{_ODS_TABLE}name") == title
            elif within and name == "table-row":
                row, next_row, column = next_row, next_row + number("rows-repeated"), 1
            elif within and name in ("table-cell", "covered-table-cell"):
                width, height = number("columns-spanned"), number("rows-spanned")
                if width * height > 1:
                    yield column, row, column + width - 1, row + height - 1
                column += number("columns-repeated")


def _start_tags(source: IO[bytes]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each tag follows its namespace and a space."""
    found: list[tuple[str, dict[str, str]]] = []
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = lambda tag, attributes: found.append((tag, attributes))
    while block := source.read(1 << 16):
        parser.Parse(block)
        yield from found
        found.clear()


def _shown(value: Any) -> str:
    """A cell as a spreadsheet shows it, but with all its digits."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else as_cell(value)
