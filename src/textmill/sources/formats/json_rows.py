"""Rows in JSON: an object on each line, or one document that holds them all."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from textmill.config import choose
from textmill.errors import UserError
from textmill.runtime.normalize import fold
from textmill.sources.reading import (
    File,
    ReadOptions,
    Table,
    as_cell,
    first_lines,
    locate,
    no_rows,
    numbered,
    read_lines,
    read_text,
)
from textmill.sources.summary import quoted, some

MAX_KEYS = 100_000
_AS_TYPED = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
"""Numbers stay as they would in a CSV file."""
Records = Iterable[tuple[int, dict[str, Any]]]


def holds_json_lines(path: File, encoding: str) -> bool:
    """Many files of JSON Lines are named `.json`."""
    lines = first_lines(path, encoding, 2)
    return len(lines) == 2 and lines[0].startswith("{") and lines[0].endswith("}")


def read_json_lines(path: File, columns: Sequence[str], options: ReadOptions) -> Table:
    return _table(str(path), lambda: _objects(path, options), columns, "line")


def _objects(path: File, options: ReadOptions) -> Records:
    whole = options.mappings()
    for line, text in enumerate(read_lines(path, options.encoding), 1):
        try:
            record = _AS_TYPED.decode(text) if text.strip() else {}
            if not isinstance(record, dict):
                raise ValueError("it holds another kind of value")
            flat = dict(_flatten(record, whole))
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{path}: line {line} is not a JSON object ({getattr(error, 'msg', error)}). "
                "JSON Lines has one object on each line; if the file is one JSON document, end its name in .json"
            ) from None
        yield line, flat


def decode_json(path: File, text: str, decoder: json.JSONDecoder = _AS_TYPED) -> Any:
    if not (text := text.removeprefix("\ufeff")).strip():
        raise no_rows(path)
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}: line {error.lineno}, column {error.colno} is not JSON ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not readable JSON ({error})") from None


def read_json(path: File, columns: Sequence[str], options: ReadOptions) -> Table:
    """The document is the rows, or has them under one of its keys."""
    document = decode_json(path, read_text(path, options.encoding))
    keyed = dict(_flatten(document)) if isinstance(document, dict) else {}
    lists = {key: value for key, value in keyed.items() if isinstance(value, list) and _holds_rows(value)}
    if options.member and lists:
        lists = {options.member: lists[choose(options.member, lists, f"{path}: member")]}
    tables, errors = {}, []
    for key, rows in lists.items():
        try:
            tables[key] = _rows_table(f"{path}, key {quoted(key)}", rows, columns, options)
        except UserError as error:
            errors.append(error)
    if len(tables) > 1:
        raise UserError(
            f"{path}: the keys {some(map(quoted, tables))} all hold such rows; choose one with --member "
            "(`member:` in params.yaml)"
        )
    if tables:
        return next(iter(tables.values()))
    try:
        return _rows_table(str(path), _as_rows(document, columns), columns, options)
    except UserError as error:
        raise errors[0] if errors else error from None


def _holds_rows(values: list[Any]) -> bool:
    return bool(values) and isinstance(values[0], dict | list)


def _as_rows(document: Any, columns: Sequence[str]) -> list[Any]:
    """An object may hold a list for each column, or be one of the other forms that pandas writes, or one row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        with suppress(UserError):
            locate("", list(document), columns)
            keys = dict.fromkeys(key for value in values for key in value)
            return [{name: value.get(key) for name, value in document.items()} for key in keys]
        return values
    return [document]


def _rows_table(name: str, rows: list[Any], columns: Sequence[str], options: ReadOptions) -> Table:
    """`rows` are objects, or else lists of cells."""
    kind = list if rows and isinstance(rows[0], list) else dict
    for number, row in enumerate(rows, 1):
        if not isinstance(row, kind | None):
            raise UserError(f"{name}: row {number} is not a JSON {'list' if kind is list else 'object'} of cells")
    if kind is dict:
        whole = options.mappings()
        return _table(name, lambda: enumerate((dict(_flatten(row or {}, whole)) for row in rows), 1), columns, "row")
    named, width = options.has_header(columns), len(rows[0])
    if uneven := next((number for number, row in enumerate(rows, 1) if row and len(row) != width), None):
        raise UserError(f"{name}: row {uneven} has {len(rows[uneven - 1])} cells, and the first has {width}")
    header = list(map(as_cell, rows[0])) if named else numbered(width)
    body = enumerate((list(map(as_cell, row or [None] * width)) for row in rows[named:]), 1 + named)
    return Table(name, header, locate(name, header, columns, named), body, named, unit="row")


def _table(name: str, records: Callable[[], Records], columns: Sequence[str], unit: str) -> Table:
    keys: dict[str, Any] = {}
    for number, record in records():  # Any row may bring a new key, so this takes a pass.
        keys.update(record)
        if len(keys) > MAX_KEYS:
            raise UserError(f"{name}: by {unit} {number} the rows have more than the limit of {MAX_KEYS:,} keys")
    if not keys:
        raise no_rows(name)
    header = list(keys)
    rows = ((number, [as_cell(record.get(key)) for key in header]) for number, record in records())
    return Table(name, header, locate(name, header, columns), rows, unit=unit)


def _flatten(record: Mapping[str, Any], whole: Collection[str] = (), prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and not (whole and (fold(key) in whole or fold(prefix + key) in whole)):
            yield from _flatten(value, whole, f"{prefix}{key}.")
        else:
            yield prefix + key, value
