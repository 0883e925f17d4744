"""What a command or a stage does before anything else."""

import atexit
import gc
from pathlib import Path

from textmill.errors import UserError


def project_root(start: Path | None = None) -> Path | None:
    """The project that holds `start`, by default the current folder."""
    here = (start or Path()).resolve()
    for folder in (here, *here.parents):
        marker = folder / "stages/fetch.py"
        if (folder / "params.yaml").is_file() and marker.is_file():
            # As git does, distrust what a stranger left in a shared parent such as /tmp.
            return folder if folder == here or marker.stat().st_uid == here.stat().st_uid else None
    return None


def holds_copied_source(root: Path) -> bool:
    """Whether it is a project of format 1, into which `textmill init` copied the package."""
    return (root / "src/textmill/inference/loading.py").is_file()


def current_project(root: Path | None = None) -> Path:
    """`root`, or else the project that holds the current folder, or else that folder."""
    root = root or project_root() or Path()
    if holds_copied_source(root):
        raise UserError(
            f"the project in {root.resolve()} holds a copy of an older textmill; run `textmill upgrade` there"
        )
    return root


def relax_collector() -> None:
    """Searching what torch and MLflow import for cycles finds nothing, and takes a fifth of a short command's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
