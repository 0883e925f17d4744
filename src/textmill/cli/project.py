"""`textmill init`, `check`, `eject` and `upgrade`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from textmill.workspace.tools import shell_word


def init(directory: Annotated[Path, Argument(metavar="DIR", help="The folder of the new project.")]) -> None:
    """Start an empty project, ready for `textmill add`."""
    from textmill.project.create import create_project

    notes = create_project(directory)
    print(f"Made the project {directory.resolve()}.", *notes, "Next:\n", sep="\n")
    if directory != Path():
        print(f"  cd {shell_word(directory)}")
    print("  textmill add NAME FILE --text COLUMN --label COLUMN")
    print("  dvc repro")


def check() -> None:
    """Look for mistakes in params.yaml, as `dvc repro` does first."""
    from textmill.pipeline.check import check_params

    print(f"params.yaml is in order. Its runs are: {', '.join(check_params()) or '(none yet)'}.")


def eject(
    kind: Annotated[str, Argument(help="A built-in kind, such as textcnn.")],
    name: Annotated[str, Argument(help="The name of your copy, which runs give as their model.kind.")],
) -> None:
    """Copy a built-in kind of model to src/models/, to be edited."""
    from textmill.project.eject import eject_kind

    file, name = eject_kind(kind, name)
    print(f"Wrote {file}. Set a run's model.kind to {name}, or add one:\n\n  textmill add SOURCE --model {name}")


def upgrade() -> None:
    """Move the project to the installed textmill, and say what will rerun."""
    from textmill.project.upgrade import upgrade_project
    from textmill.workspace.startup import project_root

    print(*upgrade_project(project_root() or Path.cwd()), sep="\n")
