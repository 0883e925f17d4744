"""Writing outputs whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textmill.errors import UserError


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
        os.replace(scratch, path)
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
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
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


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
