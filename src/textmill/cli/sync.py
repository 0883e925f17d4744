"""`textmill sync`."""

import sys


def sync() -> None:
    """Bring MLflow up to date with the workspace: runs, curves, scores, reports and models."""
    from textmill.tracking.sync import sync as sync_runs
    from textmill.workspace.params import read_params

    found = False
    for run, version, notes in sync_runs(read_params()["runs"]):
        if version:
            found = True
            print(f"models:/{run}@current is version {version}", flush=True)
        for note in notes:
            print(f"warning: {note}", file=sys.stderr)
    if not found:
        print("No trained model is here yet; run `dvc repro`, or `dvc pull`.")
