"""The `textmill` command. Each subcommand imports what it needs only when it runs."""

from collections.abc import Callable

import typer

from textmill.cli.add import add
from textmill.cli.compare import compare
from textmill.cli.export import export
from textmill.cli.init import init
from textmill.cli.launch import from_project_root
from textmill.cli.predict import predict
from textmill.cli.sync import sync
from textmill.cli.ui import ui
from textmill.errors import exit_on_user_error

app = typer.Typer(
    help="Translators and classifiers from your own files. Train them with `dvc repro`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_IN_A_PROJECT: list[Callable[..., None]] = [compare, ui, sync]
for command in [init, add, predict, export, *map(from_project_root, _IN_A_PROJECT)]:
    app.command()(exit_on_user_error()(command))  # type: ignore[type-var]


def main() -> None:
    app(prog_name="textmill")
