"""Getting a remote file, or its copy in the mirror, and checking its bytes."""

import os
import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from pydantic import Field

from textmill.config import Config
from textmill.errors import UserError
from textmill.files import hash_files

TIMEOUT_SECONDS = 15


class Remote(Config):
    url: str = Field(pattern=r"^https?://[^/\s\[\]]+/\S*[^/\s]$")
    sha256: str = Field(pattern=r"^[0-9a-fA-F]{64}$")

    @property
    def name(self) -> str:
        return PurePosixPath(unquote(urlsplit(self.url).path)).name


def mirror_of(source: str) -> Path | None:
    root = os.environ.get("TEXTMILL_MIRROR")
    return Path(root, source) if root else None


def unavailable(source: str, cause: str) -> UserError:
    return UserError(
        f"the source {source} cannot be had: {cause}. Try again with a network, or set TEXTMILL_MIRROR to a folder "
        f"that holds its files in {source}/. `make demo` in textmill's repository needs no download"
    )


def obtain(source: str, remote: Remote, folder: Path, scratch: Path) -> Path:
    """A checked copy of the file: from the source's folder, else from the mirror if one is set, else downloaded."""
    path, mirror = folder / remote.name, mirror_of(source)
    where = str(path)
    if not path.is_file() and mirror:
        path = mirror / remote.name
        where = str(path)
        if not path.is_file():
            raise unavailable(source, f"the mirror has no {path}")
    elif not path.is_file():
        path, where = scratch / remote.name, remote.url
        _download(source, remote.url, path)
    found = hash_files(path)
    if found != remote.sha256.lower():
        raise UserError(
            f"{where} holds other bytes than sources.{source} expects: its sha256 checksum is {found}, not "
            f"{remote.sha256}. Get the right file, or change `sha256` if the new one is meant"
        )
    return path


def _download(source: str, url: str, path: Path) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as file:
            shutil.copyfileobj(response, file)
            if response.length:
                raise unavailable(source, f"the download of {url} was cut off {response.length:,} bytes early")
    except (OSError, HTTPException, ValueError) as error:
        raise unavailable(source, f"downloading {url} failed ({getattr(error, 'reason', error)})") from None
