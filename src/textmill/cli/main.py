"""The `textmill` command. Each subcommand imports what it needs only when it runs."""

from collections.abc import Callable
from contextlib import chdir
from functools import wraps
from typing import Annotated, Any

import typer

from textmill.cli.add import add
from textmill.cli.audit import audit
from textmill.cli.compare import compare
from textmill.cli.export import export, package
from textmill.cli.predict import predict
from textmill.cli.project import check, eject, init, upgrade
from textmill.cli.promote import promote
from textmill.cli.repeats import CarefulCommand
from textmill.cli.sync import sync
from textmill.cli.tune import tune
from textmill.cli.ui import ui
from textmill.errors import exit_on_user_error
from textmill.version import __version__
from textmill.workspace.startup import current_project

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"textmill {__version__}")
        raise typer.Exit


@app.callback()
def _textmill(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Translators and classifiers from your own files. Train them with `dvc repro`."""


def _from_project_root(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command that takes no paths be typed in any folder of a project."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        with chdir(current_project()):
            command(*arguments, **options)

    return run


_IN_A_PROJECT: list[Callable[..., None]] = [check, tune, audit, promote, ui, sync, eject]
for command in [init, add, predict, package, export, compare, *map(_from_project_root, _IN_A_PROJECT), upgrade]:
    app.command(cls=CarefulCommand)(exit_on_user_error()(command))  # type: ignore[type-var]
