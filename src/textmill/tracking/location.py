"""Where the MLflow store is, and the environment in which it is opened."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from textmill.errors import UserError

PRIVATE = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
"""With these in its environment, MLflow calls nobody but the store."""


def workspace() -> Path:
    """The user's project, also when a stage runs in one of the copies that `dvc exp run` makes."""
    return Path(os.environ.get("DVC_ROOT") or ".").resolve()


def database() -> Path | None:
    """The store's file, unless it is a server."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"
    return workspace() / unquote(uri.removeprefix("sqlite:///")) if uri.startswith("sqlite:///") else None


def tracking_uri() -> str:
    file = database()
    return f"sqlite:///{quote(file.as_posix(), '/:')}" if file else os.environ["MLFLOW_TRACKING_URI"]


def is_server() -> bool:
    return tracking_uri().startswith(("http://", "https://", "databricks"))


def shown_uri() -> str:
    """Without a password."""
    return re.sub(r"//[^/]*@", "//", tracking_uri())


@contextmanager
def explaining_failure() -> Iterator[None]:
    """MLflow lets through the errors of whichever database driver or file store it is using."""
    try:
        yield
    except (UserError, BrokenPipeError):
        raise
    except Exception as error:
        cause = re.sub(r"//[^/\s]*@", "//", str(error).partition("\n")[0])[:300]
        remedy = "check MLFLOW_TRACKING_URI and the server" if is_server() else "a damaged store can be deleted"
        raise UserError(f"MLflow at {shown_uri()} failed; {remedy}. {type(error).__name__}: {cause}") from error


def artifact_root() -> Path:
    """Where a database keeps its files. A server decides that for itself."""
    file = database()
    return (file.parent if file else workspace()) / "mlruns"
