"""MLflow's own server, for the UI of the workspace's store."""

import os

from textmill.tracking.location import PRIVATE, artifact_root, tracking_uri

_UNUSED = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def serve_ui(host: str, port: int) -> None:
    """With one worker and no job runners, where the defaults start sixteen processes.

    The command runs in this process, so that no list of processes shows a database's password.
    """
    os.environ.update(PRIVATE | _UNUSED)
    from mlflow.cli import cli

    place = ["--backend-store-uri", tracking_uri(), "--default-artifact-root", artifact_root().as_uri()]
    options = ["--no-serve-artifacts", "--host", host, "--port", str(port), "--workers", "1"]
    cli.main(["server", *place, *options, "--uvicorn-opts", "--log-level warning"], "mlflow")
