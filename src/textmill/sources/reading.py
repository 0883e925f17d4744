"""What every table format shares: options, limits, lines of text, and finding the user's columns."""

import bz2
import gzip
import io
import json
import lzma
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO, Any, Literal, Protocol
from zipfile import BadZipFile

from pydantic import field_validator

from textmill.config import Config, nearest
from textmill.errors import UserError
from textmill.runtime.normalize import MOST_CHARACTERS, fold, normalize

MAX_LINE = 16 * MOST_CHARACTERS
MAX_WHOLE = 500_000_000
"""The bytes of a file whose format is read whole, such as a JSON array."""
HEAD_ROWS = 200
"""The header is looked for in this many rows."""

Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""
COMPRESSIONS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
}


class File(Protocol):
    """A path, or a member of an archive. Messages name it by `str`."""

    @property
    def name(self) -> str: ...

    def open(self, mode: Literal["rb"], /) -> IO[bytes]: ...


class ReadOptions(Config):
    encoding: str = "utf-8"
    quoting: Literal["auto", "on", "off"] = "auto"
    """`auto` is `on`, but refuses a quoted cell that seems to have swallowed rows."""
    quote: str = '"'
    header: bool | None = None
    """By default there is one, unless every column is given as a number."""
    sheet: str | None = None
    member: str | None = None
    """The file or folder to read within an archive or a folder, or the key that holds the rows of a JSON file."""

    @field_validator("quote")
    @classmethod
    def _one_mark(cls, quote: str) -> str:
        if len(quote) != 1 or quote.isalnum() or quote.isspace() or not quote.isprintable() or quote in ",;|":
            raise ValueError(f'must be the one character that stands around a cell, such as "\'", not {quote!r}')
        return quote

    @field_validator("quoting", mode="before")
    @classmethod
    def _switch(cls, quoting: object) -> object:
        """Tools that read YAML 1.1 write `off` back as `false`."""
        return ("on" if quoting else "off") if isinstance(quoting, bool) else quoting

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError, ValueError:
            raise ValueError(f"{encoding!r} is unknown; examples are utf-8, cp1252, cp949 and utf-16") from None
        return encoding

    def mappings(self) -> set[str]:
        """The folded names of the columns in which a nested object is one cell, and not more columns."""
        return set()

    def has_header(self, columns: Sequence[str]) -> bool:
        return not are_numbers(columns) if self.header is None else self.header


@dataclass
class Table:
    name: str
    header: list[str]
    """As written in the file; "1", "2", ... if it has none."""
    positions: list[int]
    """Where in `header` the requested columns are."""
    rows: Iterator[Row]
    """Every row below the header, blank ones too, as wide as the header and not normalized."""
    has_header: bool = True
    delimiter: str | None = None
    unit: str = "line"
    repairs: dict[str, int] = field(default_factory=dict)
    """Rows that the reader mended, by kind. Complete once `rows` is exhausted."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows that the reader left out, by what they have. Complete once `rows` is exhausted."""
    warnings: list[str] = field(default_factory=list)
    """About what was read, for the summary."""
    carried: dict[str, int] = field(default_factory=dict)
    """Where in `header` a source's `id`, `group` and `time` are."""


def plain_name(path: File) -> PurePath:
    """Without the ending of a compression."""
    name = PurePath(path.name)
    return PurePath(name.stem) if name.suffix.lower() in COMPRESSIONS else name


@contextmanager
def open_bytes(path: File) -> Iterator[IO[bytes]]:
    kind, unpack = COMPRESSIONS.get(PurePath(path.name).suffix.lower(), ("", None))
    try:
        with path.open("rb") as file:
            yield unpack(file) if unpack else file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile) as error:
        if isinstance(error, OSError) and (error.errno or not kind):
            raise
        raise UserError(f"{path} is not a whole {kind or 'zipped'} file ({error}); copy or compress it again") from None


def read_whole(path: File, most: int = MAX_WHOLE) -> bytes:
    whole = io.BytesIO()
    with open_bytes(path) as file:
        while block := file.read(1 << 20):
            whole.write(block)
            if whole.tell() > most:
                raise UserError(f"{path} is past the limit of {most:,} bytes for a file of its kind; split it")
    return whole.getvalue()


def read_text(path: File, encoding: str, most: int = MAX_WHOLE) -> str:
    content = read_whole(path, most)
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        raise wrong_encoding(path, content[: getattr(error, "start", 0)].count(b"\n") + 1, encoding) from None
    if "\0" in text[:4]:
        raise wrong_encoding(path, 1, encoding)
    return text


def first_lines(path: File, encoding: str, count: int) -> list[str]:
    """Those that are not blank, stripped, to tell a format by. Bad bytes are left for its reader to report."""
    with open_bytes(path) as binary, io.TextIOWrapper(binary, encoding, "replace") as file:
        lines, room = [], MAX_LINE
        with suppress(UnicodeError):  # UTF-16 with no byte order mark.
            for _ in range(HEAD_ROWS):
                room -= len(line := file.readline(room))
                if line := line.lstrip("\ufeff").strip():
                    lines.append(line)
                if len(lines) == count:
                    break
        return lines


def read_lines(path: File, encoding: str) -> Generator[str]:
    """The lines of a text file, with their ends. Only a line feed ends a line, unless the file has none."""
    done = 0
    with open_bytes(path) as binary, io.TextIOWrapper(binary, encoding, newline="\n") as file:
        try:
            while line := file.readline(MAX_LINE + 1):
                if not done and "\0" in line:
                    raise wrong_encoding(path, 1, encoding)
                if len(line) > MAX_LINE:
                    raise UserError(f"{path}: line {done + 1} is longer than the limit of {MAX_LINE:,} characters")
                done += 1
                if done > 1:
                    yield line
                else:
                    yield from io.StringIO(line.removeprefix("\ufeff"), newline="\n" if line[-1] == "\n" else None)
        except UnicodeError as error:
            # Decoding runs a block ahead of the lines handed out.
            ahead = error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
            raise wrong_encoding(path, done + ahead + 1, encoding) from None


def wrong_encoding(path: File, line: int, encoding: str) -> UserError:
    return UserError(
        f"{path}: line {line} is not {encoding.upper()} text. Save the file as UTF-8, or name its encoding with "
        "--encoding (`encoding:` in params.yaml), such as cp1252 (Western Windows), cp949 (Korean) or utf-16"
    )


def as_cell(value: Any) -> str:
    """A typed value as the string that a CSV file would hold."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def are_numbers(columns: Sequence[str]) -> bool:
    return all(name.isdecimal() for name in columns)


def count_found(header: Sequence[str], columns: Sequence[str]) -> int:
    names = set(map(fold, header))
    return sum(fold(column) in names for column in columns)


def locate(name: str, header: Sequence[str], columns: Sequence[str], named: bool = True) -> list[int]:
    """Where `columns` are in `header`: by name, or else by number from 1."""
    if are_numbers(columns) and not (named and count_found(header, columns) == len(columns)):
        for column in columns:
            if not 1 <= int(column) <= len(header):
                raise UserError(
                    f"{name}: no column {column}; the file's columns count from 1 to {len(header)}. "
                    "If the numbers are names in a header, pass --header (`header: true` in params.yaml)"
                )
        return [int(column) - 1 for column in columns]
    if not named:
        raise UserError(f"{name}: a file with no header takes column numbers, counted from 1")
    folded = [fold(cell) for cell in header]
    return [_position(name, header, folded, column) for column in columns]


def _position(name: str, header: Sequence[str], folded: Sequence[str], column: str) -> int:
    key = fold(column)
    found = [i for i, cell in enumerate(folded) if cell == key]
    found = [i for i in found if header[i].strip() == column] or found
    found = found or [i for i, cell in enumerate(folded) if cell.endswith(f".{key}")]  # `en` in `translation.en`
    if len(found) > 1:
        raise UserError(f'{name}: {len(found)} columns are called "{column}"; rename all but one')
    if not found and "," in column and all(fold(part) in folded for part in column.split(",")):
        raise UserError(
            f'{name}: "{column}" names several columns. Only --text, --features and --labels take several; in '
            "params.yaml, write them as a list"
        )
    if not found:
        names = [f'"{normalize(cell)[:60]}"' for cell in header if cell.strip()]
        names = names if len(names) <= 30 else [*names[:29], f"{len(names) - 29:,} more"]
        listed = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "none"
        raise UserError(f'{name}: no column "{column}"; the file has {listed}{nearest(column, list(header))}')
    return found[0]


def header_rank(cells: Sequence[str], columns: Sequence[str]) -> tuple[int, int]:
    """The first row that holds every name ranks highest. Failing that, the likeliest header does, for the error."""
    found = count_found(cells, columns)
    return found, 0 if found == len(columns) else min(sum(bool(cell.strip()) for cell in cells), len(columns) + 1)


def numbered(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def no_rows(name: object) -> UserError:
    return UserError(f"{name}: the file has no rows")
