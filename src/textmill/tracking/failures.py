"""Why a store cannot be used, and the remedy that keeps its runs."""

import errno
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from textmill.errors import UserError
from textmill.tracking.location import database, is_server, shown_uri, tracking_uri

_READ_ONLY = "cannot be written; give this user write access to it and to its folder"
_FULL = "has no room; free some space on its disk"
_DAMAGED = (
    "is damaged, or is no database; copy it to a safe place, then restore a backup or rescue its runs with "
    "`.recover` in sqlite3. If you move it aside instead, `textmill sync` starts a store of the current runs only"
)
_NO_ANSWER = "does not answer; start its server, or correct the host and port in MLFLOW_TRACKING_URI"
_SQLITE = {
    sqlite3.SQLITE_BUSY: "is locked by another program; close that program, or wait until it has finished",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it is a file which this user may read and write",
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: "could not be read or written; check its disk, and any quota there",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}
_SYSTEM = {errno.EACCES: _READ_ONLY, errno.EROFS: _READ_ONLY, errno.ENOSPC: _FULL, errno.EDQUOT: _FULL}
_HTTP = {
    401: "wants a valid login; set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN",
    403: "does not allow this; ask its administrator for the permission, and whether it accepts this host name",
    404: "was not found on that server; correct the port and the path in MLFLOW_TRACKING_URI",
    429: "keeps answering that it has too many requests; try again later",
}
_MLFLOW_2 = "is a server of MLflow 2, which cannot take this MLflow's models; ask its administrator to upgrade it"
_WORDS = {
    r"unsupported URI|Invalid database engine|Can't load plugin": (
        "is no address that MLflow knows; begin MLFLOW_TRACKING_URI with sqlite:///, postgresql://, mysql://, "
        "mssql://, http:// or https://"
    ),
    r"filesystem tracking backend": (
        "is the folder of an older MLflow; run `mlflow migrate-filestore --source FOLDER --target sqlite:///runs.db`, "
        "keep the folder, which holds the files, and set MLFLOW_TRACKING_URI to that target"
    ),
    r"authentication failed|no password supplied|Access denied|Login failed": (
        "refuses the login; correct the user and the password in MLFLOW_TRACKING_URI"
    ),
    r"database \S+ does not exist|Unknown database": "is not on that server; create the database, or correct its name",
    r"not in a valid JSON format|INTERNAL_ERROR: Response:": (
        "was not reached: something other than MLflow answered, such as a proxy; check the address and your login"
    ),
    r"Connection (refused|reset|aborted)|time(d )?out|Can't connect|(resolve|translate) ": _NO_ANSWER,
}
"""Database drivers and HTTP clients share no codes for these."""


class UnusableStore(UserError):
    """No run can be synced until this is mended."""


def unusable(diagnosis: str) -> UnusableStore:
    return UnusableStore(f"the MLflow store at {shown_uri()} {diagnosis}")


@contextmanager
def explaining_failure() -> Iterator[None]:
    """MLflow lets through, or wraps, the errors of whichever driver it is using."""
    try:
        yield
    except UserError, BrokenPipeError:
        raise
    except Exception as error:
        causes = list(_causes(error))
        known = next(filter(None, map(_diagnose, reversed(causes))), "could not be brought up to date")
        said = _without_passwords(str(causes[-1])).strip().partition("\n")[0][:300]
        raise unusable(f"{known}. ({type(causes[-1]).__name__}: {said})") from None


def http_status(error: BaseException) -> int | None:
    """With which a server refused, if that is the cause."""
    return next(filter(None, map(_http_status, _causes(error))), None) if is_server() else None


def allowed(call: Callable[..., Any], *arguments: Any) -> bool:
    """Make the call, unless the server forbids it to this user."""
    try:
        call(*arguments)
    except Exception as error:
        if http_status(error) != 403:
            raise
        return False
    return True


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """From the outermost to the first."""
    while error:
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _diagnose(error: BaseException) -> str | None:
    if isinstance(error, sqlite3.Error):
        return _SQLITE.get(getattr(error, "sqlite_errorcode", 0) % 256)  # The higher bytes only add detail.
    if isinstance(error, OSError) and error.errno in _SYSTEM and not is_server():
        return _SYSTEM[error.errno]
    if is_server() and (status := _http_status(error)):
        if status in (404, 405) and "endpoint /api/2.0/mlflow/logged-models" in str(error):
            return _MLFLOW_2
        return _HTTP.get(status, f"failed with status {status}; see the server's log")
    return None if database() else next((_WORDS[words] for words in _WORDS if re.search(words, str(error))), None)


def _http_status(error: BaseException) -> int | None:
    from mlflow.exceptions import RestException

    if isinstance(error, RestException):
        return int(error.get_http_status_code()) if "error_code" in error.json else None
    found = re.search(r"(?:failed with error code|too many) (\d{3})\b", str(error))
    return int(found[1]) if found else None


def _without_passwords(text: str) -> str:
    """A password with an unescaped `@` or `/` is taken for a host or a path, so its pieces go too."""
    uri = tracking_uri()
    secrets = re.findall(r"//[^:/]*:(.*)@", uri) + re.findall(r"(?i)(?:password|pwd)=([^&;]*)", unquote(uri))
    secrets += [os.environ.get(name, "") for name in ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")]
    pieces = {piece for secret in secrets for piece in (unquote(secret), *re.split("[@/:?#]", secret)) if piece}
    for piece in sorted(pieces, key=len, reverse=True):
        text = text.replace(piece, "***")
    return re.sub(r"//[^/\s]*@", "//", text)
