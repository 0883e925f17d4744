"""The files within a folder, a zip file or a tar file. No member is ever written to disk under its own name."""

import gzip
import lzma
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from textmill.errors import UserError
from textmill.files import is_stray
from textmill.sources.formats.names import named_format
from textmill.sources.reading import File, open_bytes, plain_name

MAX_UNPACKED = 10_000_000_000
MAX_FILES = 1_000_000
Members = dict[PurePosixPath, File]


@dataclass(frozen=True)
class Member:
    archive: ZipFile
    info: ZipInfo
    name: str
    shown: str

    def __str__(self) -> str:
        return self.shown

    def open(self, mode: str) -> IO[bytes]:
        try:
            return self.archive.open(self.info)
        except RuntimeError as error:
            cause = "it has a password" if "password" in str(error) else str(error).lower()
            raise UserError(f"{self} cannot be unpacked, since {cause}; unpack it yourself, and give that") from None


def is_container(path: Path) -> bool:
    return path.is_dir() or named_format(path) == "archive"


def own_files(name: str, path: Path) -> dict[str, Path]:
    """What to copy of a file or a folder, by its path in a copy that is called `name`."""
    return {f"{name}/{inner}": file for inner, file in folder_files(path).items()} if path.is_dir() else {name: path}


@contextmanager
def open_members(path: Path) -> Iterator[Members]:
    """By their paths within it, in order, without hidden files and those that systems leave behind."""
    if path.is_dir():
        yield dict(folder_files(path))
        return
    with ExitStack() as stack:
        if plain_name(path).suffix.lower() == ".zip":
            binary = stack.enter_context(open_bytes(path))
        else:  # A compressed tar file can be read only from start to end.
            _repack(path, binary := stack.enter_context(TemporaryFile()))
        archive = stack.enter_context(_open_zip(path, binary))
        _check_size(path, len(archive.infolist()), sum(info.file_size for info in archive.infolist()))
        members: Members = {}
        for info in archive.infolist():
            name = info.filename.replace("\\", "/")
            if not name.endswith("/") and (inner := PurePosixPath(name.lstrip("/"))).name and not _is_left_out(inner):
                members[inner] = Member(archive, info, inner.name, f"{path}/{inner}")
        yield dict(sorted(members.items()))


def folder_files(folder: Path) -> dict[PurePosixPath, Path]:
    files, seen = {}, {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        places = {
            Path(parent, name).resolve(): name for name in sorted(folders) if not _is_left_out(PurePosixPath(name))
        }
        folders[:] = [name for place, name in places.items() if place not in seen]  # Links may form a circle.
        seen.update(places)
        for path in (Path(parent, name) for name in names if not _is_left_out(PurePosixPath(name))):
            if path.is_file():
                files[PurePosixPath(path.relative_to(folder).as_posix())] = path
        _check_size(folder, len(files), 0)
    return dict(sorted(files.items()))


def _raise(error: OSError) -> None:
    raise error


def _is_left_out(path: PurePosixPath) -> bool:
    return any(part.startswith(".") or is_stray(PurePosixPath(part)) for part in path.parts)


def _check_size(path: Path, files: int, size: int) -> None:
    if files > MAX_FILES:
        raise UserError(f"{path} holds more than the limit of {MAX_FILES:,} files; put the texts in one table")
    if size > MAX_UNPACKED:
        raise UserError(f"{path} unpacks to more than the limit of {MAX_UNPACKED:,} bytes; unpack it, and give that")


def _open_zip(path: Path, binary: IO[bytes]) -> ZipFile:
    try:
        try:
            return ZipFile(binary, metadata_encoding="utf-8")  # macOS writes such names without saying so.
        except UnicodeDecodeError:
            return ZipFile(binary)
    except (BadZipFile, ValueError, NotImplementedError) as error:
        raise UserError(f"{path} is not a whole zip file ({error}); copy or download it again") from None


def _repack(path: Path, out: IO[bytes]) -> None:
    size = 0
    try:
        with (
            path.open("rb") as file,
            tarfile.open(None, "r:*", file, errors="replace") as tar,
            ZipFile(out, "w") as packed,
        ):
            for files, info in enumerate(tar, 1):
                _check_size(path, files, size := size + info.size)
                if info.isfile() and (member := tar.extractfile(info)):
                    with packed.open(info.name, "w", force_zip64=True) as copy:
                        shutil.copyfileobj(member, copy)
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise UserError(f"{path} is not a whole tar file ({cause}); copy or download it again") from None
