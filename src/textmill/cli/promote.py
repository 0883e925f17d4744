"""`textmill promote`."""

import sys
from typing import Annotated

import typer

from textmill.errors import UserError


def promote(
    run: Annotated[str, typer.Argument(help="A run's name.")],
    version: Annotated[
        int | None, typer.Option(min=1, help="Any version in MLflow. By default, the model in this workspace.")
    ] = None,
) -> None:
    """Point models:/RUN@production at a version of the run's model. Nothing else moves that alias."""
    print(f"Looking {run} up in MLflow.", file=sys.stderr, flush=True)
    from textmill.tracking import promotion
    from textmill.tracking.failures import explaining_failure
    from textmill.tracking.store import Store
    from textmill.tracking.sync import sync
    from textmill.workspace.params import read_params

    with explaining_failure():
        store = Store()
        if version is None and run in read_params()["runs"]:
            # DVC may have restored another model since `current` was last moved.
            ((_, synced, notes),) = sync([run], store)
            if notes and not synced:
                raise UserError(f"nothing was promoted: {notes[-1]}")
            for note in notes:
                print(f"warning: {note}", file=sys.stderr)
            version = int(synced) if synced else None
            if version:
                _refuse_if_mute(run, version)
        before, after = promotion.promote(store, run, version)
    alias = f"models:/{store.names.model(run)}@production"
    if before is None:
        print(f"{alias} was not set, and is now version {after}.")
    elif before == after:
        print(f"{alias} is already version {after}.")
    else:
        print(f"{alias} moved from version {before} to version {after}.")
        print(f"To go back: textmill promote {run} --version {before}")


def _refuse_if_mute(run: str, version: int) -> None:
    from textmill.evaluation.muteness import is_mute
    from textmill.evaluation.results import read_evaluation
    from textmill.workspace.layout import model_dir

    try:
        settings = read_evaluation(run)["settings"]
    except UserError:  # The sync has warned of it.
        return
    if is_mute(settings, lambda: model_dir(run)):
        raise UserError(
            f"nothing was promoted: {run} cannot reach a precision of {settings['precision']:g}, so it answers "
            f"nothing. Lower runs.{run}.evaluate.precision or add rows, or insist with --version {version}"
        )
