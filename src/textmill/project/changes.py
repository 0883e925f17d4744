"""Changing a project's files together, or not at all."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from textmill.files import replacing

Changes = Mapping[Path, bytes | None]
"""Each file's new content. None deletes it."""


@contextmanager
def changing(changes: Changes) -> Iterator[ExitStack]:
    """Make the changes, and undo them if that or the block fails. The block may add its own undoing."""
    with ExitStack() as undo:
        for path, content in changes.items():
            for folder in reversed([folder for folder in path.parents if not folder.exists()]):
                undo.callback(remove_if_empty, folder)
            undo.callback(_put, path, read_if_there(path))
            _put(path, content)
        yield undo
        undo.pop_all()


def read_if_there(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _put(path: Path, content: bytes | None) -> None:
    if content == read_if_there(path):
        return
    if content is None:
        path.unlink()
    else:
        with replacing(path) as scratch:
            scratch.write_bytes(content)
