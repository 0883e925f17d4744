"""Cells and rows of numbers: the one place where they are checked and parsed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from textmill.errors import UserError
from textmill.runtime.normalize import normalize

DecimalMark = Literal[".", ","]
_ERRORS = "NULL DIV/0 VALUE REF NUM SPILL CALC FIELD BLOCKED CONNECT BUSY UNKNOWN EXTERNAL PYTHON TIMEOUT ERROR"
ERROR_VALUES = frozenset(["#N/A", "#NAME?", "#GETTING_DATA", *(f"#{name}!" for name in _ERRORS.split())])
"""What a spreadsheet shows, and exports, where a formula failed."""
_MISSING = frozenset(["", "na", "n/a", "nan", "null", "none", "?", "-", ".", *map(str.lower, ERROR_VALUES)])
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?")
_PLAIN_ROW = re.compile(r"-?[0-9]{1,20}+(?:\.[0-9]{1,40}+)?+(?:,-?[0-9]{1,20}+(?:\.[0-9]{1,40}+)?+)*+")
_SWAP = str.maketrans(".,", ",.")
_FLOAT32_MAX = 3.4e38


class BadNumber(UserError):
    """`row` and `column` count from 0. Whoever passed on only a block of rows adds the block's start."""

    def __init__(self, reason: str, row: int = 0, column: int = 0) -> None:
        super().__init__(reason)
        self.reason, self.row, self.column = reason, row, column

    def __str__(self) -> str:
        return f"input {self.row + 1}: {self.reason}"


def cell_text(cell: str) -> str:
    """Normalized. A spreadsheet's error value stands where there is no value."""
    text = normalize(cell)
    return "" if text in ERROR_VALUES else text


def parse_numbers(rows: Sequence[str], width: int) -> np.ndarray:
    """(rows, width), with NaN where a value is missing. A blank row has every value missing."""
    if not rows:
        return np.empty((0, width))
    if all(map(str.strip, rows)) and not "".join(rows).encode(errors="replace").translate(None, b"0123456789.,+-e "):
        with suppress(ValueError):  # Of such characters, NumPy takes no cell that `canonical_number` reads otherwise.
            table = _as_table(rows)
            if table.shape[1] == width and not (np.abs(table) > _FLOAT32_MAX).any():
                return table
    return _as_table([_respelled(row, width, index) or "nan" for index, row in enumerate(rows)])


def _as_table(rows: Sequence[str]) -> np.ndarray:
    with suppress(ValueError):
        return np.loadtxt(rows, delimiter=",", comments=None, ndmin=2)
    filled = (f",{row},".replace(",,", ",nan,").replace(",,", ",nan,")[1:-1] for row in rows)
    return np.loadtxt(filled, delimiter=",", comments=None, ndmin=2)


def _respelled(row: str, width: int, index: int) -> str:
    cells = row.split(",") if row.strip() else [""] * width
    if len(cells) != width:
        raise BadNumber(f"expected {width} comma-separated numbers, but it has {len(cells)}", index)
    return row if _PLAIN_ROW.fullmatch(row) else canonical_row(cells, None, index)


def joined_row(cells: list[str], decimal: DecimalMark | None, index: int) -> str:
    """A table's cells as a row for `parse_numbers`, which is left to check them unless a comma is in the way."""
    row = ",".join(cells)
    return row if decimal != "," and row.count(",") < len(cells) else canonical_row(cells, decimal, index)


def canonical_row(cells: list[str], decimal: DecimalMark | None, index: int = 0) -> str:
    """`canonical_number` for each cell, joined by commas."""
    row = ",".join(cells)
    if decimal != "," and row.count(",") < len(cells) and _PLAIN_ROW.fullmatch(row):
        return f"{','.join(map(repr, map(float, cells)))},".replace("-0.0,", "0,").replace(".0,", ",")[:-1]
    numbers: list[str] = []
    try:
        numbers.extend(canonical_number(cell, decimal) for cell in cells)
    except ValueError as error:
        raise BadNumber(str(error), index, len(numbers)) from None
    return ",".join(numbers)


def canonical_number(cell: str, decimal: DecimalMark | None = None) -> str:
    """One spelling for each value, and "" for a missing one. A ValueError says what is wrong with the cell.

    `1,234` has two readings, so a comma is refused until the user names the decimal mark.
    """
    text = " ".join(cell.split()).lower().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return ""
    if text in ("true", "false"):
        return "1" if text == "true" else "0"
    if decimal == ",":
        text = text.translate(_SWAP)
    if (decimal or "," not in text) and _GROUPED.fullmatch(text):
        text = re.sub("[, ']", "", text)
    if len(text) > 400 or not _PLAIN.fullmatch(text):
        if decimal is None and re.fullmatch(r"[-+]?[\d., ']+(e[-+]?\d+)?", text) and "," in text:
            raise ValueError(
                f"{cell[:40]!r} holds a comma. Name the decimal mark with --decimal , or --decimal . "
                "(`decimal:` in params.yaml)"
            )
        mark = f" with the decimal mark {decimal!r}" if decimal else ""
        raise ValueError(f"{cell[:40]!r} is not a number{mark}. Write digits only, or nothing for a missing value")
    value = float(text)
    if abs(value) > _FLOAT32_MAX:
        raise ValueError(f"{cell[:40]!r} is past the limit of {_FLOAT32_MAX:g}")
    return repr(value + 0.0).removesuffix(".0")
