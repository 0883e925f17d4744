"""Saving rows as xlsx, xls or ods."""

import zipfile
from itertools import groupby
from xml.sax.saxutils import escape

import openpyxl
import xlwt
from openpyxl.utils.cell import range_boundaries

ODS = "application/vnd.oasis.opendocument.spreadsheet"


def save_workbook(path, rows, merged=()):
    """`merged` holds ranges such as `A1:B2`, in which only the first cell keeps its value."""
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        return book.save(path)
    ranges = [[edge - 1 for edge in range_boundaries(cells)] for cells in merged]
    rows = [list(row) for row in rows]
    for left, top, right, bottom in ranges:
        for y in range(top, bottom + 1):
            rows[y] = [None if left <= x <= right and (x, y) != (left, top) else cell for x, cell in enumerate(rows[y])]
    (_save_xls if path.suffix == ".xls" else _save_ods)(path, rows, ranges)


def _save_xls(path, rows, ranges):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data", cell_overwrite_ok=True)
    for left, top, right, bottom in ranges:
        sheet.merge(top, bottom, left, right)
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            sheet.write(y, x, value)
    book.save(path)


def _save_ods(path, rows, ranges):
    """With equal neighbours written once, as LibreOffice does."""
    spans = {
        (
            left,
            top,
        ): f' table:number-columns-spanned="{right - left + 1}" table:number-rows-spanned="{bottom - top + 1}"'
        for left, top, right, bottom in ranges
    }

    def cell(value, span):
        if isinstance(value, str):
            return f'{span} office:value-type="string"><text:p>{escape(value)}</text:p>'
        return ">" if value is None else f'{span} office:value-type="float" office:value="{value}">'

    def repeated(tag, unit, bodies):
        groups = ((body, len(list(same))) for body, same in groupby(bodies))
        return "".join(f'<table:{tag} table:number-{unit}-repeated="{n}"{body}</table:{tag}>' for body, n in groups)

    cells = (
        [cell(value, spans.get((x, y), "")) for x, value in enumerate(row or [None])] for y, row in enumerate(rows)
    )
    table = repeated("table-row", "rows", (">" + repeated("table-cell", "columns", row) for row in cells))
    spaces = "".join(f' xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = f'<office:body><office:spreadsheet><table:table table:name="data">{table}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", ODS)
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content{spaces}>{body}</office:body></office:document-content>"
        )
