"""`textmill export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def export(
    run: Annotated[str, Argument(help="A run's name or a model's folder.")],
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
) -> None:
    """Write a Transformer for CTranslate2, or a neural classifier for ONNX Runtime."""
    from textmill.api import find_model
    from textmill.export.runtimes import export_model
    from textmill.startup import project_root

    bundle, settings = find_model(run, project_root() or Path())
    print(f"Wrote {folder} for {export_model(bundle, folder, settings)}.")
