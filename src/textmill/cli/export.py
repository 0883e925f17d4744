"""`textmill export` and `textmill package`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from textmill.workspace.tools import shell_word

Run = Annotated[str, Argument(help="A run's name or a model's folder.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]
TrustCode = Annotated[bool, Option("--trust-code", help="Run the code in a model's folder from outside the project.")]


def export(run: Run, folder: Folder, trust_code: TrustCode = False) -> None:
    """Write a Transformer for CTranslate2, or a neural classifier for ONNX Runtime."""
    from textmill.api import find_model
    from textmill.shipping.export import export_model

    bundle, settings = find_model(run, trust_code=trust_code)
    print(f"Wrote {folder} for {export_model(bundle, folder, settings)}.")


def package(run: Run, folder: Folder, trust_code: TrustCode = False) -> None:
    """Write a model as a Python package, which pip installs and which needs no textmill."""
    from textmill.api import find_model
    from textmill.shipping.package import write_package

    bundle, settings = find_model(run, trust_code=trust_code)
    name, needed = write_package(run if Path(run).name == run else folder.resolve().name, bundle, settings, folder)
    print(f"Wrote {folder}, which needs {', '.join(needed)}. Next:\n")
    print(f"  pip install {shell_word(folder.resolve())}")
    print(f"  python -c 'import {name}; model = {name}.load()'    # then model.predict([...])")
