"""Formats whose cells come with names: JSON Lines, Parquet and Arrow."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from textmill.errors import UserError
from textmill.sources.reading import ReadOptions, Row, Table, as_cell, locate, no_rows, read_lines

MAX_KEYS = 100_000
BATCH_ROWS = 256


def read_json_lines(path: Path, columns: Sequence[str], options: ReadOptions) -> Table:
    keys: dict[str, Any] = {}
    for line, record in _objects(path, options.encoding):  # Any row may bring a new key, so this takes a pass.
        keys.update(record)
        if len(keys) > MAX_KEYS:
            raise UserError(f"{path}: by line {line} the rows have more than the limit of {MAX_KEYS:,} keys")
    if not keys:
        raise no_rows(path)
    header = list(keys)
    rows = ((line, [as_cell(record.get(key)) for key in header]) for line, record in _objects(path, options.encoding))
    return Table(str(path), header, locate(str(path), header, columns), rows)


def _objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as typed, as they would in a CSV file.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    for line, text in enumerate(read_lines(path, encoding), 1):
        try:
            record = decoder.decode(text) if text.strip() else {}
            if not isinstance(record, dict):
                raise ValueError("it holds another kind of value")
            flat = dict(_flatten(record))
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{path}: line {line} is not a JSON object ({getattr(error, 'msg', error)}). "
                "JSON Lines has one object on each line; `jq -c '.[]'` makes that from a JSON list"
            ) from None
        yield line, flat


def _flatten(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def read_parquet(path: Path, binary: IO[bytes], columns: Sequence[str]) -> Table:
    def batches() -> Iterator[pa.Table]:
        try:
            file = pq.ParquetFile(binary)
            yield pa.Table.from_batches([], file.schema_arrow)
            for batch in file.iter_batches(BATCH_ROWS):
                yield pa.Table.from_batches([batch])
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise UserError(f"{path} is not a readable Parquet file ({error}); export it again") from None

    tables = batches()
    header = flat_columns(next(tables)).column_names
    return Table(str(path), header, locate(str(path), header, columns), arrow_rows(tables), unit="row")


def flat_columns(table: pa.Table) -> pa.Table:
    """Nested columns such as `translation` become `translation.en` and `translation.de`."""
    while any(pa.types.is_struct(column.type) for column in table.schema):
        table = table.flatten()
    return table


def arrow_rows(tables: Iterable[pa.Table]) -> Iterator[Row]:
    number = 0
    for table in tables:
        for values in zip(*map(_values, flat_columns(table).columns), strict=True):
            number += 1
            yield number, list(map(as_cell, values))


def _values(column: pa.ChunkedArray) -> list[Any]:
    # Widened to a Python float, a 32-bit 39.1 would read 39.099998474121094.
    return (column.cast(pa.string()) if pa.types.is_float32(column.type) else column).to_pylist()
