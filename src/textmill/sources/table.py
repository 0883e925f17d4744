"""The one streaming reader of users' tables, in any format."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import zip_longest
from pathlib import Path

from textmill.errors import UserError
from textmill.sources.delimited import read_delimited
from textmill.sources.reading import ReadOptions, Row, Table, open_bytes, read_lines

_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz", ".pdf", ".docx")


def file_format(path: Path) -> str:
    """`xlsx`, `parquet`, `jsonl` or `delimited`, by the end of the name."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _UNREAD:
        raise UserError(
            f"{path}: {suffix} files are not read; unpack it or save it as CSV, xlsx, JSON Lines or Parquet"
        )
    formats = {"xlsx": (".xlsx", ".xlsm"), "parquet": (".parquet", ".pq"), "jsonl": (".jsonl", ".ndjson", ".json")}
    return next((name for name, suffixes in formats.items() if suffix in suffixes), "delimited")


@contextmanager
def open_table(
    path: Path, columns: Sequence[str], options: ReadOptions | None = None, texts: int | None = None
) -> Iterator[Table]:
    """Open the table that holds `columns`, which are names or else numbers from 1.

    The first `texts` of the columns (by default all) hold free text. Only there is a cell that spilled into unnamed
    columns joined up again.
    """
    options = options or ReadOptions()
    kind = file_format(path)
    with ExitStack() as stack:
        if kind == "delimited":
            lines = stack.enter_context(closing(read_lines(path, options.encoding)))
            yield read_delimited(path, lines, columns, options, texts)
        elif kind == "xlsx":
            from textmill.sources.workbook import read_workbook

            yield read_workbook(path, stack.enter_context(open_bytes(path)), columns, options, texts == 0)
        else:
            from textmill.sources.records import read_json_lines, read_parquet

            if kind == "jsonl":
                yield read_json_lines(path, columns, options)
            else:
                yield read_parquet(path, stack.enter_context(open_bytes(path)), columns)


def aligned_table(first: Path, second: Path, columns: Sequence[str], encoding: str) -> Table:
    """Two text files, whose lines pair up, as a table of two columns."""
    for path in (first, second):
        if file_format(path) != "delimited" or {".csv", ".tsv"} & set(Path(path.name.lower()).suffixes):
            raise UserError(
                f"{path} is a table, but two files for one split must be plain text whose lines pair up. "
                "Give a second table as the valid or test split"
            )

    def rows() -> Iterator[Row]:
        pairs = zip_longest(read_lines(first, encoding), read_lines(second, encoding))
        for line, (left, right) in enumerate(pairs, 1):
            if (left is None or right is None) and (left or right).strip():
                short, long = (first, second) if left is None else (second, first)
                raise UserError(f"{long} has text on line {line}, past the end of {short}; the lines must pair up")
            yield line, [left or "", right or ""]

    return Table(f"{first} and {second}", list(columns), [0, 1], rows(), has_header=False)
