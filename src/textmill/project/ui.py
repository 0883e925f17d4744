"""MLflow's UI for the workspace's store."""

import socket

from textmill.errors import UserError
from textmill.tracking.failures import explaining_failure
from textmill.tracking.store import Store
from textmill.tracking.views import MODELS_PATH, view_path

HOST = "127.0.0.1"


def check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UserError(f"port {port} cannot be used ({reason}); choose another with --port") from None


def addresses(server: str) -> str:
    """A line for each source's runs, and one for the registered models."""
    with explaining_failure():
        paths = {f"Runs on {source}": view_path(found) for source, found in Store().experiments().items()}
    paths["Models"] = MODELS_PATH
    width = max(map(len, paths))
    return "\n".join(f"  {title:{width}}  {server.rstrip('/')}{path}" for title, path in paths.items())
