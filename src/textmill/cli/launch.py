"""The console entry."""

from textmill.cli.main import app
from textmill.workspace.startup import relax_collector


def main() -> None:
    relax_collector()
    app(prog_name="textmill")
