"""`textmill init`."""

from pathlib import Path
from typing import Annotated

import typer


def init(directory: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the new project.")]) -> None:
    """Start a new, empty, committed project, ready for `textmill add`."""
    import shlex

    from textmill.project.create import create_project

    create_project(directory)
    print(f"Made the project {directory}. Next:\n")
    print(f"  cd {shlex.quote(str(directory))}")
    print("  textmill add NAME FILE --text COLUMN --label COLUMN")
    print("  dvc repro")
