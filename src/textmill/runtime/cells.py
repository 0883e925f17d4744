"""Cells that hold numbers."""

import re
from typing import Literal

DecimalMark = Literal[".", ","]
_MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."])
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?")
_PLAIN_ROW = re.compile(r"-?[0-9]{1,20}+(?:\.[0-9]{1,40}+)?+(?:,-?[0-9]{1,20}+(?:\.[0-9]{1,40}+)?+)*+")
_SWAP = str.maketrans(".,", ",.")
_FLOAT32_MAX = 3.4e38


def is_plain_row(row: str, width: int) -> bool:
    """Whether it is just `width` numbers such as -1.5 between commas, and so needs no check by cell."""
    return row.count(",") == width - 1 and _PLAIN_ROW.fullmatch(row) is not None


def canonical_plain_row(cells: list[str]) -> str:
    """`canonical_number` for each cell of a plain row."""
    return f"{','.join(map(repr, map(float, cells)))},".replace("-0.0,", "0,").replace(".0,", ",")[:-1]


def checked_row(row: str, width: int) -> str:
    """A line of numbers between commas, read as a table's cells are. A ValueError says what is wrong with it."""
    if is_plain_row(row, width):
        return row
    cells = row.split(",") if row.strip() else [""] * width
    if len(cells) != width:
        raise ValueError(f"expected {width} comma-separated numbers, but it has {len(cells)}")
    return ",".join(map(canonical_number, cells))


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
