"""A folder for each class, with a file for each text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from textmill.errors import UserError
from textmill.runtime.normalize import MOST_CHARACTERS
from textmill.sources.formats.archives import Members
from textmill.sources.formats.names import is_note, is_text, named_split
from textmill.sources.reading import File, Row, Table, locate, read_text

COLUMNS = ("text", "label", "file")
Layout = dict[str, tuple[PurePosixPath, Members]]
"""By split, the folder that holds the class folders, and its files."""
_UNLABELLED = ("unsup", "unsupervised", "unlabeled", "unlabelled")
_MOST_BYTES = 4 * MOST_CHARACTERS


def class_folders(members: Members, split: str = "train") -> Layout:
    """Empty if the files are laid out otherwise."""
    top = PurePosixPath()
    while len(folders := _folders(members)) == 1:
        ((name, members),) = folders.items()
        top /= name
    named = {one: name for name, within in folders.items() if (one := named_split(name)) and _folders(within)}
    splits = list(filter(None, map(named_split, folders)))
    if split in named and len(set(splits)) == len(splits) and (len(splits) > 1 or named[split].lower() == split):
        found = {one: (top / name, folders[name]) for one, name in named.items()}
    else:
        found = {} if all(map(named_split, folders)) else {split: (top, members)}
    texts = [
        is_text(file) and file.name.partition(".")[0].lower() not in ("train", "valid", "dev", "test")
        for _, within in found.values()
        for inner, file in within.items()
        if len(inner.parts) > 1
    ]
    return found if 2 * sum(texts) > len(texts) else {}


def _folders(members: Members) -> dict[str, Members]:
    folders: dict[str, Members] = defaultdict(dict)
    for inner, file in members.items():
        if len(inner.parts) > 1:
            folders[inner.parts[0]][PurePosixPath(*inner.parts[1:])] = file
    return folders


def read_class_folders(name: str, files: Members, columns: Sequence[str], encoding: str) -> Table:
    """`files` are by their paths from the folder that holds the classes."""
    skipped: Counter[str] = Counter()

    def rows() -> Iterator[Row]:
        for number, (path, file) in enumerate(files.items(), 1):
            if len(path.parts) == 1 or path.stem.lower() == "readme":
                skipped.update(["no class folder"] * (not is_note(file)))
            elif path.parts[0].lower() in _UNLABELLED:
                skipped["no label"] += 1
            elif not is_text(file):
                skipped["a file that is not plain text"] += 1
            else:
                yield number, [_text(file, encoding).removeprefix("\ufeff"), path.parts[0], str(path)]

    return Table(name, list(COLUMNS), locate(name, COLUMNS, columns), rows(), unit="file", skipped=skipped)


def _text(file: File, encoding: str) -> str:
    """Each file was saved by itself, so the `encoding` that one of them needs must not garble those in UTF-8."""
    try:
        return read_text(file, "utf-8", _MOST_BYTES)
    except UserError:
        return read_text(file, encoding, _MOST_BYTES)
