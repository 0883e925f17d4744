"""Where predictions are written."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from textmill.errors import UserError
from textmill.files import replacing
from textmill.sources.formats.names import named_format
from textmill.sources.reading import COMPRESSIONS


@contextmanager
def open_destination(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a new file that appears only when it is complete."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.exists():
        raise UserError(f"{path} exists; name a new file, or delete this one first")
    if path.suffix.lower() in COMPRESSIONS or named_format(path) in ("archive", "workbook", "tmx", "unread"):
        raise UserError(f"{path}: predictions are not written as {path.suffix}; name a plain file, such as CSV or xlsx")
    with replacing(path) as scratch, scratch.open("wb") as file:
        yield file
