"""Writing outputs whole or not at all, and listing a folder alike on every system."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Any

from textmill.errors import UserError

STRAYS = (".DS_Store", "._*", "__MACOSX", "Thumbs.db", "[Dd]esktop.ini", "~$*", ".~lock.*")
"""What Finder, Explorer, Excel and LibreOffice leave in a folder that they have shown or opened."""
_RENAME_PAUSES = (0.01, 0.05, 0.2, 0.5, 1)


def is_stray(path: PurePath) -> bool:
    return any(fnmatchcase(path.name, pattern) for pattern in STRAYS)


def listed(folder: Path, pattern: str = "*") -> list[Path]:
    """Without strays. Windows would sort the paths themselves whatever their case."""
    return sorted((path for path in folder.glob(pattern) if not is_stray(path)), key=lambda path: path.parts)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    _remove(scratch)
    try:
        yield scratch
        if scratch.is_dir():
            _remove(path)
        _rename(scratch, path)
    finally:
        _remove(scratch)


@contextmanager
def replacing_dir(path: Path) -> Iterator[Path]:
    """As `replacing`, with the scratch folder already made."""
    with replacing(path) as scratch:
        scratch.mkdir()
        yield scratch


@contextmanager
def filling_new_dir(path: Path) -> Iterator[Path]:
    """As `replacing_dir`, for a folder that the user named, and that therefore must hold nothing."""
    if path.exists() and (not path.is_dir() or listed(path)):
        raise UserError(f"{path} is not an empty folder; name a new one")
    with replacing_dir(path.resolve()) as scratch:
        yield scratch


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as scratch:
        text = json.dumps(value, ensure_ascii=False, indent=1, allow_nan=False)
        scratch.write_text(text + "\n", encoding="utf-8", newline="\n")


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def hash_files(*paths: Path) -> str:
    """The SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _rename(scratch: Path, path: Path) -> None:
    """Windows refuses while either is open: for a moment in a virus scanner, or for good in a spreadsheet."""
    for pause in _RENAME_PAUSES:
        with suppress(PermissionError):
            return os.replace(scratch, path)
        time.sleep(pause)
    raise UserError(f"{path} cannot be replaced; close the program that has it open, or get write access to it")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
