"""`textmill compare`."""

import sys
import traceback
from contextlib import chdir
from typing import Annotated

import typer

from textmill.cli.tables import Board
from textmill.errors import UserError
from textmill.workspace.startup import current_project

WORSE, NOT_COMPARED = 1, 2


def compare(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            help="By default every evaluated run. In `RUN RUN@REF`, REF is a git revision, a DVC experiment, "
            "or an MLflow alias or version."
        ),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="REF", help="Compare each run with itself at REF, if it is there.")
    ] = None,
    fail_if_worse: Annotated[
        bool,
        typer.Option(
            "--fail-if-worse", help="Exit with 1 if the first is really worse, and 2 if they cannot be compared."
        ),
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Write Markdown, as for a CI job's summary.")] = False,
) -> None:
    """Rank the runs of each source, or compare a run with an earlier version. Says whether a lead is real."""

    def show(boards: list[Board]) -> None:
        text = "\n\n".join(map(Board.markdown if markdown else Board.plain, boards))
        print(f"\n{text}\n" if markdown else text, flush=True)

    try:
        with chdir(current_project()):
            if against is None and not fail_if_worse and "@" not in "".join(runs or ()):
                from textmill.cli.leaderboard import leaderboard

                return show(leaderboard(runs or []))
            from textmill.cli.duels import duels

            outcome = duels(runs or [], against)
        show(outcome.boards)
    except (Exception, SystemExit) as error:  # Left to itself, Python would exit with 1, which means "worse".
        if not fail_if_worse:
            raise
        if not isinstance(error, UserError | OSError):
            traceback.print_exc()
        print(f"error: {error}", file=sys.stderr)
        sys.exit(NOT_COMPARED)
    if outcome.errors:
        print(*(f"error: {error}" for error in outcome.errors), sep="\n", file=sys.stderr)
        sys.exit(NOT_COMPARED if fail_if_worse else 1)
    if fail_if_worse and outcome.worse:
        sys.exit(WORSE)
