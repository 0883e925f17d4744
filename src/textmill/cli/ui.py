"""`textmill ui`."""

from typing import Annotated

import typer

from textmill.cli.sync import sync


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000) -> None:
    """Bring MLflow up to date with the workspace, then serve its UI."""
    from textmill.project.ui import HOST, check_port, serve_ui
    from textmill.tracking.location import is_server, shown_uri

    if is_server():
        sync()
        print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {shown_uri()}")
        return
    check_port(port)
    sync()
    address = f"http://{HOST}:{port}/#/experiments?workflowType=machine_learning"
    print(f"MLflow starts at {address} in a few seconds. Ctrl-C stops it.")
    serve_ui(port)
