"""`textmill ui`."""

from typing import Annotated

import typer

from textmill.cli.sync import sync


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000) -> None:
    """Bring MLflow up to date with the workspace, then serve its UI."""
    from textmill.project.ui import HOST, addresses, check_port
    from textmill.tracking.location import is_server, shown_uri
    from textmill.tracking.server import serve_ui

    if is_server():
        sync()
        print("MLFLOW_TRACKING_URI names a server, which has its own UI.")
        print(addresses(shown_uri()))
        return
    check_port(port)
    sync()
    print("MLflow starts in a few seconds. Ctrl-C stops it.")
    print(addresses(f"http://{HOST}:{port}"), flush=True)
    serve_ui(HOST, port)
