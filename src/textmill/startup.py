"""What a command or a stage does before anything else."""

import atexit
import gc
from pathlib import Path


def project_root() -> Path | None:
    """The project that holds the current folder."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        marker = folder / "src/textmill/cli/main.py"
        if (folder / "params.yaml").is_file() and marker.is_file():
            # As git does, distrust what a stranger left in a shared parent such as /tmp.
            return folder if folder == here or marker.stat().st_uid == here.stat().st_uid else None
    return None


def relax_collector() -> None:
    """Searching what torch and MLflow import for cycles finds nothing, and takes a fifth of a short command's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
