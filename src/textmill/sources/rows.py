"""Tables of strings that pass between stages, as Parquet, a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BLOCK_ROWS = 8192
Block = dict[str, list[str]]


def write_rows(path: Path, columns: Sequence[str], blocks: Iterable[Block]) -> None:
    schema = pa.schema([(name, pa.large_string()) for name in columns])
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for block in blocks:
            writer.write_batch(pa.record_batch([_strings(block[name]) for name in columns], schema=schema))


def column_names(path: Path) -> list[str]:
    return list(pq.read_schema(path).names)


def read_blocks(path: Path, columns: Sequence[str]) -> Iterator[Block]:
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(BLOCK_ROWS, columns=list(columns)):
            yield batch.to_pydict()


def read_column(path: Path, column: str) -> Iterator[str]:
    for block in read_blocks(path, [column]):
        yield from block[column]


def _strings(cells: Sequence[str]) -> pa.Array:
    """`pa.array(cells)`, which would import pandas and so double a small stage's time."""
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
