"""Which of a table's features are categories, and not numbers."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import islice

from textmill.errors import UserError
from textmill.runtime.cells import DecimalMark, canonical_number
from textmill.sources.reading import Table

_MOST_CELLS, _FEWEST_ROWS = 1_000_000, 200
_FEW_VALUES = 20
_MISTYPED = re.compile(r"[-+]?[\d.,' ]+")
"""Such a cell is a number in a form that needs `decimal`."""
_AMOUNT = re.compile(r"[$€£¥(<>~+ -]*\d[\d.,:/' -]*([^\d]{0,8}|[T ][\d:.+Z-]+)")
"""A price, a measurement with its unit, or a date. Many different ones are no categories."""


def find_categories(table: Table, positions: Mapping[str, int], decimal: DecimalMark | None) -> list[str]:
    """The names of those of these columns whose cells are mostly words."""
    rows = islice(table.rows, max(_FEWEST_ROWS, _MOST_CELLS // len(table.positions)))
    columns = zip(*([cells[at] for at in positions.values()] for _, cells in rows), strict=True)
    return [
        name
        for name, column in zip(positions, columns, strict=False)
        if _is_category(Counter(map(str.strip, column)), decimal, f'{table.name}, column "{name}"')
    ]


def _is_category(cells: Counter[str], decimal: DecimalMark | None, where: str) -> bool:
    """A few words among numbers are mistakes, which fetch reports with their lines."""
    words, numbers = Counter[str](), 0
    for cell, count in cells.items():
        try:
            numbers += count * bool(canonical_number(cell, decimal))
        except ValueError:
            if _MISTYPED.fullmatch(cell) or (len(cells) > _FEW_VALUES and _AMOUNT.fullmatch(cell)):
                numbers += count
            else:
                words[cell] = count
    if words.total() <= numbers or (numbers and len(cells) - len(words) > max(_FEW_VALUES, len(words))):
        return False
    if len(words) > _FEW_VALUES and len(words) > 0.9 * words.total():
        raise UserError(
            f"{where}: nearly every row has its own value, so it is no category. If it is a text, give it as --text; "
            "if it names the row, as --id. To insist, name it in --categories too"
        )
    return True
