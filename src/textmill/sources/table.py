"""The one streaming reader of users' tables, in any format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from textmill.errors import UserError
from textmill.runtime.cells import DecimalMark
from textmill.sources.formats.archives import is_container, open_members
from textmill.sources.formats.contents import Part, chosen_members, find_parts, ready
from textmill.sources.formats.names import named_format
from textmill.sources.formats.opening import input_format, open_file, paired_table
from textmill.sources.reading import ReadOptions, Table, plain_name


class TableOptions(ReadOptions):
    """For a table that is read by itself, with no source."""

    decimal: DecimalMark | None = None


def holds_table(path: Path, encoding: str) -> bool:
    """As opposed to lines of plain text."""
    if is_container(path) or plain_name(path).suffix.lower() in (".csv", ".tsv"):
        return True
    return (input_format(path, encoding) if path.is_file() else named_format(path)) != "delimited"


@contextmanager
def open_table(
    path: Path, columns: Sequence[str], options: ReadOptions | None = None, texts: int | None = None
) -> Iterator[Table]:
    """Open the table that holds `columns`, which are names or else numbers from 1.

    The first `texts` of the columns (by default all) hold free text. Only there is a cell that spilled into unnamed
    columns joined up again.
    """
    with open_splits([path], "train", columns, options or ReadOptions(), texts) as parts:
        if len(parts) > 1:
            raise UserError(f"{path} holds the splits {', '.join(parts)}; choose a file or a folder with --member")
        with parts["train"].open() as table:
            yield table


@contextmanager
def open_splits(
    paths: Sequence[Path], split: str, columns: Sequence[str], options: ReadOptions, texts: int | None
) -> Iterator[dict[str, Part]]:
    """What the user gave for `split`. An archive or a folder may bring the other splits too."""
    if len(paths) == 2:
        if folder := next(filter(Path.is_dir, paths), None):
            raise UserError(f"{folder} is a folder; give the one above it, which holds the folders of all the classes")
        yield {split: ready(paired_table(paths[0], paths[1], columns, options.encoding))}
    elif is_container(paths[0]):
        with open_members(paths[0]) as members:
            chosen = chosen_members(paths[0], members, options.member)
            yield find_parts(paths[0], chosen, split, columns, options.model_copy(update={"member": None}), texts)
    else:
        yield {split: Part(partial(open_file, paths[0], columns, options, texts))}
