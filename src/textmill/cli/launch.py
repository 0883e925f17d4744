"""The console entry."""

from textmill.cli.main import app
from textmill.workspace.startup import prepare_process


def main() -> None:
    prepare_process()
    app(prog_name="textmill")
