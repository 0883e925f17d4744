"""gettext's po and pot files."""

import gettext
import re
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from typing import Any

from translate.storage.poparser import PoParseState, parse_units
from translate.storage.pypo import pofile

from textmill.errors import UserError
from textmill.sources.formats.pairs import NOT_FOR_TRANSLATION, UNREVIEWED, Languages, Pair
from textmill.sources.reading import HEAD_ROWS, File, first_lines, read_text

_CREDITS = ("translator-credits", "translator_credits", "Your names", "Your emails")
"""GNOME and KDE have translators answer these with their own names."""
_SEVERAL = 5
_CHARSET = re.compile(r"Content-Type:[^\\]*?charset=\s*([\w.:-]+)", re.IGNORECASE)


class Catalog:
    def __init__(self, path: File, encoding: str) -> None:
        """The charset in the header holds, unless the user names another `encoding` than UTF-8."""
        self.encoding = _charset(path) if encoding == "utf-8" else encoding
        original = read_text(path, self.encoding)
        self.opening = "\ufeff" * original.startswith("\ufeff")
        self.newline = "\r\n" if "\r\n" in original else "\n"
        self.lines = StringIO(original.removeprefix("\ufeff").replace("\r\r\n", "\n"), None).readlines()
        self.store: Any = pofile()
        self.store.units = []
        try:  # Given bytes, the library would decode most charsets as UTF-8 or Latin-1.
            parse_units(PoParseState([f"{line.rstrip()}\n" for line in self.lines], self.store.create_unit), self.store)
        except (ValueError, LookupError) as error:
            raise UserError(f"{path} is not a readable po file: {str(error)[:200]}") from None
        header = self.store.parseheader()
        self.languages: Languages = header.get("X-Source-Language"), header.get("Language")

    def messages(self) -> Iterator[Any]:
        return (unit for unit in self.store.units if unit.source)

    def plural_forms(self) -> tuple[int | None, int, int]:
        """How many forms the header gives, and which of them is used for one thing and for several."""
        count, expression = self.store.getheaderplural()
        with suppress(ValueError, ArithmeticError):
            if count and expression and 0 < int(count) < 10:
                form = gettext.c2py(expression)
                return int(count), form(1), form(_SEVERAL)
        return None, 0, 1

    def pairs(self) -> Iterator[Pair]:
        """A message with plural forms gives two: its singular and its plural."""
        _, one, several = self.plural_forms()
        for unit in self.messages():
            sources, targets = forms(unit.source), forms(unit.target)
            fault = UNREVIEWED if unit.isfuzzy() else NOT_FOR_TRANSLATION if is_credit(unit) else None
            fault = "an obsolete entry" if unit.isobsolete() else fault
            for source, form in zip(sources, (one, several) if unit.hasplural() else (0,), strict=True):
                target = targets[form] if form < len(targets) else ""
                yield Pair(unit.line_number, unit.getcontext(), source, target, self.languages, fault)


def _charset(path: File) -> str:
    stated = _CHARSET.search("".join(first_lines(path, "ascii", HEAD_ROWS)).replace('""', ""))
    charset = stated[1] if stated and stated[1] != "CHARSET" else "utf-8"
    try:
        "".encode(charset)
    except LookupError, ValueError:
        raise UserError(f"{path}: the charset {charset!r} in its header is unknown; correct it") from None
    return charset


def forms(text: Any) -> list[str]:
    return list(map(str, getattr(text, "strings", [text])))


def is_credit(unit: Any) -> bool:
    return str(unit.source) in _CREDITS
