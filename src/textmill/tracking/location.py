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
    return f"sqlite:///{quote(file.as_posix(), '/:')}" if file else os.environ["MLFLOW_TRACKING_URI"]


def is_server() -> bool:
    return tracking_uri().startswith(("http://", "https://", "databricks"))


def shown_uri() -> str:
    """Without a password, which may stand before the host or among the options."""
    return tracking_uri() if database() else re.sub(r"//.*@", "//", tracking_uri()).partition("?")[0]


def artifact_root() -> Path:
    """Where a database keeps its files. A server decides that for itself."""
    file = database()
    return (file.parent if file else workspace()) / "mlruns"
