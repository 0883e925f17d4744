"""What one written date can mean. Forms that dateutil would misread, or guess at, are first rewritten as ISO 8601."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, get_args

DateOrder = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_NUMBER = re.compile(r"([0-9]{5,19})(?:[.,][0-9]{1,20})?")
_UNIX_UNITS = {9: 1, 10: 1, 12: 1e3, 13: 1e3, 15: 1e6, 16: 1e6, 18: 1e9, 19: 1e9}
"""By the number of digits, how many make a second."""
_SERIAL_DIGITS, _SERIAL_1970 = 5, 25_569
_CENTURY = r"(?:1[6-9]|2[01])"
_MONTH = r"(?:0[1-9]|1[0-2])"
_PACKED = re.compile(rf"((?:19|20)\d\d{_MONTH}[0-3]\d)([0-2]\d[0-5]\d(?:[0-5]\d)?)")
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), form)
    for pattern, form in [
        (r" \([^()]*\)$", ""),  # The name of a zone, after its offset.
        (r"(?:GMT|UTC) ?(?=[+-]\d)", ""),  # dateutil reads GMT+2 as POSIX does, two hours behind.
        (r"(?<=\d) ?[年月년월] ?(?=\d)|(?<=\d)\. (?=\d\d?\. \d|\d{4}\b|\d\d?\.$)", "-"),
        (r"(?<=\d)[年月日년월일]|(?<=\d)\.$", ""),
        (rf"^({_CENTURY}\d\d)({_MONTH})(\d\d)(?!\d)", r"\1-\2-\3"),
        (rf"^(\d\d)(\d\d)({_CENTURY}\d\d)$", r"\1/\2/\3"),
        (rf"^({_CENTURY}\d\d)$", r"\1-01-01"),
        (rf"^({_CENTURY}\d\d)(?:[-/.m]|(?=\d\d$))(\d\d?)$", r"\1-\2-01"),
        (rf"^(\d\d?)[-/.]({_CENTURY}\d\d)$", r"\2-\1-01"),
        (r"^([^\W\d]{3,})(?:-| ?')(\d\d)$", r"1 \1 \2"),  # Mar-26, as Excel writes a month.
        (r"^Q([1-4])[-/ ]?(\d{4})$", r"\2-Q\1"),
    ]
]
_QUARTER = re.compile(r"(\d{4})[-/ ]?Q([1-4])", re.IGNORECASE)
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d{1,4})([-/. ])(\d\d?)\2(\d{1,4})(?![\d:])")
_NAME = re.compile(r"[^\W\d]{3}")
_MONTHS = [
    "january jan januar jänner janvier janv enero ene gennaio januari janeiro",
    "february feb februar février févr febrero febbraio februari fevereiro",
    "march mar märz mär mrz mars marzo maart março",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio mei maio",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet juil julio luglio julho",
    "august aug août agosto ago augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober okt octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre déc diciembre dic dicembre dezembro",
]
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}


def seconds_of(moment: datetime) -> float:
    """A time with no zone is taken as UTC, so that every machine splits alike."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def number_as_time(cell: str) -> float | None:
    """Of a spreadsheet's serial number, a Unix time, or the digits of a date and a time run together."""
    if not (number := _NUMBER.fullmatch(cell)):
        return None
    if packed := _PACKED.fullmatch(cell):
        with suppress(ValueError):
            return seconds_of(datetime.fromisoformat("T".join(packed.groups())))
    value, digits = float(cell.replace(",", ".")), len(number[1])
    if digits == _SERIAL_DIGITS:
        return (value - _SERIAL_1970) * 86_400
    return value / _UNIX_UNITS[digits] if digits in _UNIX_UNITS else None


def readings(text: str, year_first: bool) -> dict[DateOrder, float]:
    """Its seconds since 1970 under each order that makes it a date. `year_first` is for `26-Mar-05`."""
    for pattern, form in _REWRITES:
        text = pattern.sub(form, text)
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2}-01"
    if not (found := _THREE_NUMBERS.search(text)):
        seconds = _parse(text, year_first) if _NAME.search(text) else None
        return {} if seconds is None else dict.fromkeys(ORDERS, seconds)
    meanings = {}
    for order in ORDERS:
        parts = dict(zip("ymd" if len(found[1]) == 4 else order, found.group(1, 3, 4), strict=True))
        if len(parts["y"]) in (2, 4):
            with suppress(ValueError):
                day = datetime(_full_year(int(parts["y"])), int(parts["m"]), int(parts["d"])).date()
                meanings[order] = f"{text[: found.start()]}{day}{text[found.end() :]}"
    parsed = {iso: _parse(iso, True) for iso in set(meanings.values())}
    return {order: seconds for order, iso in meanings.items() if (seconds := parsed[iso]) is not None}


def _parse(text: str, year_first: bool) -> float | None:
    with suppress(ValueError, ArithmeticError):
        moment = _parser().parse(text, default=datetime(1, 1, 1), yearfirst=year_first, tzinfos=_offset)
        return seconds_of(moment) if moment.year > 1 else None
    return None


def _full_year(year: int) -> int:
    """As POSIX has it. dateutil's own rule depends on today's date."""
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def _offset(zone: str | None, seconds: int | None) -> int:
    return seconds if seconds is not None else 3600 * _ZONE_HOURS.get(zone or "", 0)


@cache
def _parser() -> Any:
    from dateutil import parser

    class Words(parser.parserinfo):
        MONTHS = tuple(tuple(names.split()) for names in _MONTHS)
        JUMP = (*parser.parserinfo.JUMP, "de", "er", "um", "uhr", "à")

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return year if century_specified else _full_year(year)

    return parser.parser(Words())
