"""A column of dates, as people and spreadsheets write them."""

import math
import re
from array import array
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from textmill.errors import UserError
from textmill.sources.days import ORDERS, DateOrder, number_as_time, readings, seconds_of
from textmill.sources.summary import quoted

_MISSING = frozenset(["", "na", "n/a", "nan", "nat", "null", "none", "?", "-", "0000-00-00", "0000-00-00 00:00:00"])
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([ap])\.?m\b\.?)?", re.IGNORECASE)
_LONGEST = 100
_YEAR = 365.25 * 86_400
_WIDER_YEARS = 5
_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_OPTION = "--date-order {} (`date_order:` in params.yaml)"


class _Day(NamedTuple):
    line: int
    cell: str
    """The first that holds this day."""
    readings: dict[DateOrder, float]


class Dates:
    """Takes cells one by one. The order of day and month is settled last, by all of them together.

    Parsing is slow and days repeat, so the time of day is taken out of a cell, and what is left is parsed only once.
    """

    def __init__(self, where: str, unit: str, order: DateOrder | None) -> None:
        self._where, self._unit, self.order = where, unit, order
        self._days = [_Day(0, "", dict.fromkeys(ORDERS, 0.0))]
        """The first stands for every cell that needs no parsing."""
        self._numbers: dict[str, int] = {}
        self._row_days, self._row_seconds = array("i"), array("d")

    def add(self, line: int, cell: str) -> None:
        day, seconds = 0, _plain_time(cell)
        if seconds is None:
            text, seconds = _without_clock(cell)
            day = self._numbers.get(text) or self._new_day(line, cell, text)
        self._row_days.append(day)
        self._row_seconds.append(seconds)

    def _new_day(self, line: int, cell: str, text: str) -> int:
        day = _Day(line, cell, readings(text, self.order == "ymd") if len(text) <= _LONGEST else {})
        if not day.readings:
            raise UserError(
                f"{self._where}: {self._named(day)} is not a date with a year. Write it like 2026-03-31, or leave "
                "the cell empty"
            )
        if self.order and self.order not in day.readings:
            raise UserError(
                f"{self._where}: {self._named(day)} is no date with the {_NAMES[self.order]}. Correct it, or "
                f"{_OPTION.format(self.order)}"
            )
        self._days.append(day)
        return self._numbers.setdefault(text, len(self._days) - 1)

    def times(self, usual: DateOrder | None = None) -> np.ndarray:
        """For each cell, the seconds since 1970 in UTC, or NaN. `usual` is the order of the source's other file."""
        fitting = [order for order in ORDERS if all(order in day.readings for day in self._days)]
        if not fitting:
            raise self._mixed()
        tables = {order: np.array([day.readings[order] for day in self._days]) for order in fitting}
        if len(fitting) > 1 and "ymd" in fitting and len(self._days) > 1:
            # Read year first, the days of 25/03/26 and 01/04/26 would be years, decades apart.
            spans = {order: np.ptp(table[1:]) / _YEAR for order, table in tables.items()}
            if spans["ymd"] >= spans[fitting[0]] + _WIDER_YEARS:
                fitting.remove("ymd")
        order = self.order or (usual if usual in fitting else None)
        if order is None:
            for other in fitting[1:]:
                if len(differing := np.flatnonzero(tables[fitting[0]] != tables[other])):
                    raise self._ambiguous(self._days[differing[0]], fitting)
        self.order = order or (fitting[0] if len(fitting) == 1 else None)
        return tables[order or fitting[0]][np.asarray(self._row_days)] + np.asarray(self._row_seconds)

    def _ambiguous(self, day: _Day, orders: list[DateOrder]) -> UserError:
        meanings = " or ".join(dict.fromkeys(written(day.readings[order]) for order in orders))
        return UserError(
            f"{self._where}: the order of day and month is ambiguous. {self._named(day)} may be {meanings}, and no "
            f"other date shows which. Pass {_OPTION.format(' or '.join(orders))}"
        )

    def _mixed(self) -> UserError:
        against = {next(day.line for day in self._days if order not in day.readings) for order in ORDERS}
        days = [
            f"{self._named(day)} has the {' or '.join(_NAMES[order] for order in day.readings)}"
            for day in self._days
            if day.line in against
        ]
        return UserError(
            f"{self._where}: the dates mix orders of day and month: {', but '.join(days)}. "
            "Write them all in one order, or like 2026-03-31"
        )

    def _named(self, day: _Day) -> str:
        return f"{quoted(day.cell)} ({self._unit} {day.line})"


def written(seconds: float) -> str:
    return str(np.datetime64(math.floor(seconds), "s").astype("M8[D]"))


def _plain_time(cell: str) -> float | None:
    """Of the forms that have one reading and are quick to read: ISO 8601, a number, or nothing."""
    if cell[4:5] == "-":
        with suppress(ValueError):
            return seconds_of(datetime.fromisoformat(cell))
    return math.nan if cell.lower() in _MISSING else number_as_time(cell)


def _without_clock(cell: str) -> tuple[str, float]:
    """The cell at midnight, and the seconds since then."""
    if not (clock := _CLOCK.search(cell)) or int(clock[1]) > 24:
        return cell, 0.0
    hours, minutes, seconds, half = clock.groups()
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    since = 3600 * hour + 60 * int(minutes) + float((seconds or "0").replace(",", "."))
    return f"{cell[: clock.start()]}00:00{cell[clock.end() :]}", since
