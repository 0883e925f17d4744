"""Getting a remote file, or its copy in the mirror, and checking its bytes."""

import os
import re
import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from pydantic import Field

from textmill.config import Config
from textmill.errors import UserError
from textmill.files import hash_files
from textmill.sources.reading import open_bytes
from textmill.sources.retrying import TIMEOUT_SECONDS, retrying, unavailable


class Remote(Config):
    url: str = Field(pattern=r"^https?://[^/\s\[\]]+/.*[^/\s]$")
    sha256: str = Field(pattern=r"^[0-9a-fA-F]{64}$")

    @property
    def name(self) -> str:
        return PurePosixPath(unquote(urlsplit(self.url).path)).name

    @property
    def shown(self) -> str:
        """Without a password."""
        return re.sub("://[^/]*@", "://", self.url, count=1)


def mirror_of(source: str) -> Path | None:
    root = os.environ.get("TEXTMILL_MIRROR")
    return Path(root, source) if root else None


def not_in_mirror(source: str, path: Path) -> UserError:
    return UserError(f"the source {source} cannot be had: the mirror has no {path}. Add it, or unset TEXTMILL_MIRROR")


def obtain(source: str, remote: Remote, folder: Path, scratch: Path) -> Path:
    """A checked copy of the file: from the source's folder, else from the mirror if one is set, else downloaded."""
    path, mirror = folder / remote.name, mirror_of(source)
    where = str(path)
    if not path.is_file() and mirror:
        path = mirror / remote.name
        where = str(path)
        if not path.is_file():
            raise not_in_mirror(source, path)
    elif not path.is_file():
        path, where = scratch / remote.name, remote.shown
        retrying(source, f"downloading {where}", lambda: _download(source, remote, path))
    found = hash_files(path)
    if found != remote.sha256.lower():
        raise UserError(
            f"{where} holds other bytes than sources.{source} expects: its sha256 checksum is {found}, not "
            f"{remote.sha256}. Get the right file, or change `sha256` if the new one is meant"
        )
    return path


def _download(source: str, remote: Remote, path: Path) -> None:
    import requests

    try:
        response = requests.get(
            remote.url, headers={"Accept-Encoding": "identity"}, stream=True, timeout=TIMEOUT_SECONDS
        )
    except (requests.TooManyRedirects, ValueError) as error:
        cause = "it redirects in a circle" if isinstance(error, requests.TooManyRedirects) else "it is no valid address"
        raise unavailable(source, f"downloading {remote.shown} failed, since {cause}", "Correct it") from None
    with response, path.open("wb") as file:
        response.raise_for_status()
        shutil.copyfileobj(response.raw, file)
    if hash_files(path) == remote.sha256.lower():
        return
    # Servers say this both of a gzip file that they send as it is, and of a plain one that they compress on the way.
    if response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip"):
        with open_bytes(path.replace(path.with_name(f"{path.name}.gz"))) as packed, path.open("wb") as file:
            shutil.copyfileobj(packed, file)
    with path.open("rb") as file:
        if file.read(100).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise UserError(f"{remote.shown} gives a web page, not the file; use the address of its raw content")
