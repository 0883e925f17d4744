"""MLflow's UI for the workspace's store."""

import os
import socket
import sys
from typing import NoReturn

from textmill.errors import UserError
from textmill.tracking.failures import explaining_failure
from textmill.tracking.location import PRIVATE, artifact_root, tracking_uri
from textmill.tracking.store import Store
from textmill.tracking.views import MODELS_PATH, view_path

HOST = "127.0.0.1"
_UNUSED = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UserError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose another with --port"
        ) from None


def addresses(server: str) -> str:
    """A line for each source's runs, and one for the registered models."""
    with explaining_failure():
        paths = {f"Runs on {source}": view_path(found) for source, found in Store().experiments().items()}
    paths["Models"] = MODELS_PATH
    width = max(map(len, paths))
    return "\n".join(f"  {title:{width}}  {server.rstrip('/')}{path}" for title, path in paths.items())


def serve_ui(port: int) -> NoReturn:
    """Become the server: one worker and no job runners, where the defaults start sixteen processes."""
    place = ["--backend-store-uri", tracking_uri(), "--default-artifact-root", artifact_root().as_uri()]
    options = ["--no-serve-artifacts", "--host", HOST, "--port", str(port), "--workers", "1"]
    quiet = ["--uvicorn-opts", "--log-level warning"]
    command = [sys.executable, "-m", "mlflow", "server", *place, *options, *quiet]
    sys.stdout.flush()
    os.execve(sys.executable, command, os.environ | PRIVATE | _UNUSED)
