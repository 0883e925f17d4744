"""Where the MLflow store is, and the environment in which it is opened."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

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
    return sqlite_uri(file) if file else os.environ["MLFLOW_TRACKING_URI"]


def sqlite_uri(file: Path) -> str:
    """SQLAlchemy unquotes the path only from 2.1 on, so nothing is quoted that can stand as it is."""
    return "sqlite:///" + re.sub(r"\?|%(?=[0-9A-Fa-f]{2})", lambda sign: quote(sign[0]), file.as_posix())


def is_server() -> bool:
    return tracking_uri().startswith(("http://", "https://", "databricks"))


def is_database_server() -> bool:
    """Named directly, with no MLflow server in front of it."""
    return tracking_uri().startswith(("postgresql", "mysql", "mssql"))


def shown_uri() -> str:
    """Without a password, which may stand before the host or among the options."""
    return tracking_uri() if database() else re.sub(r"//.*@", "//", tracking_uri()).partition("?")[0]


def artifact_root() -> Path:
    """Where a SQLite store keeps its files."""
    file = database()
    return (file.parent if file else workspace()) / "mlruns"
