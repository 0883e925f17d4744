"""Choosing the reader for one file, or for two that pair up. A reader's library is imported only if it is needed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import zip_longest

from textmill.errors import UserError
from textmill.sources.formats.delimited import read_delimited
from textmill.sources.formats.fasttext import is_fasttext, read_fasttext
from textmill.sources.formats.json_rows import holds_json_lines, read_json, read_json_lines
from textmill.sources.formats.names import check_read, is_text, named_format
from textmill.sources.formats.workbook import read_workbook
from textmill.sources.reading import File, ReadOptions, Row, Table, first_lines, open_bytes, read_lines


def input_format(path: File, encoding: str, columns: Sequence[str] = ()) -> str:
    """The name gives it, except that fastText's lines go by any name, and JSON's endings get mixed up."""
    check_read(path)
    kind = named_format(path)
    if kind in ("delimited", "json", "jsonl") and is_fasttext(path, encoding, columns):
        return "fasttext"
    if kind == "jsonl" and "".join(first_lines(path, encoding, 1)).startswith("["):
        return "json"
    return "jsonl" if kind == "json" and holds_json_lines(path, encoding) else kind


@contextmanager
def open_file(path: File, columns: Sequence[str], options: ReadOptions, texts: int | None) -> Iterator[Table]:
    with ExitStack() as stack:
        lines = stack.enter_context(closing(read_lines(path, options.encoding)))
        match input_format(path, options.encoding, columns):
            case "delimited":
                yield read_delimited(path, lines, columns, options, texts)
            case "fasttext":
                yield read_fasttext(path, lines, columns, texts)
            case "jsonl":
                yield read_json_lines(path, columns, options)
            case "json":
                yield read_json(path, columns, options)
            case "xlsx" | "workbook":
                yield read_workbook(path, columns, options, texts == 0)
            case "parquet":
                from textmill.sources.formats.arrow import read_parquet

                yield read_parquet(path, stack.enter_context(open_bytes(path)), columns, options.mappings())
            case "tmx":
                from textmill.sources.formats.tmx import read_tmx

                yield read_tmx(path, columns)
            case "po":
                from textmill.sources.formats.pairs import pair_table
                from textmill.sources.formats.po import Catalog

                yield pair_table(str(path), Catalog(path, options.encoding).pairs(), columns)
            case "xliff":
                from textmill.sources.formats.pairs import pair_table
                from textmill.sources.formats.xliff import Xliff

                yield pair_table(str(path), Xliff(path).pairs(), columns)
            case _:
                raise UserError(f"{path} is an archive within an archive or a folder; give it by itself")


def paired_table(first: File, second: File, columns: Sequence[str], encoding: str) -> Table:
    """Two locale files, joined by key, or two text files, whose lines pair up."""
    name = f"{first} and {second}"
    if named_format(first) == named_format(second) == "json" and not holds_json_lines(first, encoding):
        from textmill.sources.formats.locales import locale_pairs
        from textmill.sources.formats.pairs import pair_table

        return pair_table(name, locale_pairs(first, second, encoding), columns, "message")
    for path in (first, second):
        if not is_text(path) or is_fasttext(path, encoding):
            raise UserError(
                f"{path} is a table, but two files for one split must be plain text whose lines pair up, or two locale "
                "files. Give a second table as the valid or test split"
            )

    def rows() -> Iterator[Row]:
        pairs = zip_longest(read_lines(first, encoding), read_lines(second, encoding))
        for line, (left, right) in enumerate(pairs, 1):
            if (left is None or right is None) and (left or right).strip():
                short, long = (first, second) if left is None else (second, first)
                raise UserError(f"{long} has text on line {line}, past the end of {short}; the lines must pair up")
            yield line, [left or "", right or ""]

    return Table(name, list(columns), [0, 1], rows(), has_header=False)
