"""Parquet files, and the Arrow tables that hub sets come as."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from textmill.errors import UserError
from textmill.runtime.normalize import MOST_CHARACTERS, fold
from textmill.sources.reading import File, Row, Table, as_cell, locate

BATCH_ROWS = 256
_BEYOND_PYTHON = OverflowError, pa.ArrowInvalid, ValueError


def read_parquet(path: File, binary: IO[bytes], columns: Sequence[str], whole: Collection[str]) -> Table:
    def batches() -> Iterator[pa.Table]:
        try:
            file = pq.ParquetFile(binary)
            yield pa.Table.from_batches([], file.schema_arrow)
            for batch in file.iter_batches(BATCH_ROWS):
                yield pa.Table.from_batches([batch])
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise UserError(f"{path} is not a readable Parquet file ({error}); export it again") from None

    tables = batches()
    header = flat_columns(next(tables), whole).column_names
    return Table(str(path), header, locate(str(path), header, columns), arrow_rows(tables, whole), unit="row")


def flat_columns(table: pa.Table, whole: Collection[str]) -> pa.Table:
    """Nested columns such as `translation` become `translation.en` and `translation.de`, except the `whole` ones."""
    for index, column in enumerate(table.schema):
        if fold(column.name) in whole and (pa.types.is_struct(column.type) or pa.types.is_map(column.type)):
            cells = (as_cell(value and dict(value)) for value in table[index].to_pylist())
            table = table.set_column(index, column.name, pa.array(cells, pa.string()))
    while any(pa.types.is_struct(column.type) for column in table.schema):
        table = table.flatten()
    return table


def arrow_rows(tables: Iterable[pa.Table], whole: Collection[str] = ()) -> Iterator[Row]:
    number = 0
    for table in tables:
        for values in zip(*map(_values, flat_columns(table, whole).columns), strict=True):
            number += 1
            yield number, list(map(as_cell, values))


def _values(column: pa.ChunkedArray) -> list[Any]:
    # Widened to a Python float, a 32-bit 39.1 would read 39.099998474121094.
    column = column.cast(pa.string()) if pa.types.is_float32(column.type) else column
    try:
        return list(column.to_pylist())
    except _BEYOND_PYTHON:
        return list(map(_value, column))


def _value(scalar: pa.Scalar) -> Any:
    """What Python cannot hold, such as a date after the year 9999, comes as Arrow prints it."""
    try:
        return scalar.as_py()
    except _BEYOND_PYTHON:
        return pa.repeat(scalar, 1).to_string(skip_new_lines=True, element_size_limit=MOST_CHARACTERS)[1:-1]
