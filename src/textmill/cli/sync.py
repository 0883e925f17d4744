"""`textmill sync`."""

import sys


def sync() -> None:
    """Bring MLflow up to date with the workspace: runs, curves, scores, reports and models."""
    from textmill.tracking.failures import explaining_failure
    from textmill.tracking.store import Store
    from textmill.tracking.sync import sync as sync_runs
    from textmill.workspace.params import read_params

    runs, found = read_params()["runs"], False
    with explaining_failure():
        store = Store()
        names = store.names
    if names.user:
        print(f"The server lets you only read this project's experiments, so yours are named {names.model('*')}.")
    for run, version, notes in sync_runs(runs, store):
        if version:
            found = True
            print(f"models:/{names.model(run)}@current is version {version}", flush=True)
        for note in notes:
            print(f"warning: {note}", file=sys.stderr)
    if not found:
        print("No trained model is here yet; run `dvc repro`, or `dvc pull`.")
