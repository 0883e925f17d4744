"""What a command or a stage does before anything else."""

import atexit
import gc
import io
import os
import sys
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


def prepare_process() -> None:
    # On Windows, torch and CTranslate2 each bring a copy of Intel's OpenMP, and the second would end the process.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
    _print_any_text()
    _relax_collector()


def _print_any_text() -> None:
    """Windows gives a pipe or a file its code page, which lacks most letters. Those get UTF-8, as predictions do."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _relax_collector() -> None:
    """Searching what torch and MLflow import for cycles finds nothing, and takes a fifth of a short command's time."""
    gc.set_threshold(100_000)
    atexit.register(_skip_the_last_collection)


def _skip_the_last_collection() -> None:
    if "triton" not in sys.modules:  # torch's CUDA build brings it, and it reports each object that is left as a leak.
        gc.freeze()
