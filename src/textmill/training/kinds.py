"""The model kinds. Each is one file in `translation/` or `classification/` that sets `MODEL`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from textmill.config import choose

if TYPE_CHECKING:
    from textmill.training.model import Model

PACKAGE = Path(__file__).parents[1]


def model_files() -> dict[str, Path]:
    """Each kind's file, relative to the package. Its folder is its task."""
    files = (path for task in ("translation", "classification") for path in sorted(PACKAGE.glob(f"{task}/[!_.]*.py")))
    return {path.stem.replace("_", "-"): path.relative_to(PACKAGE) for path in files}


def code_path(kind: str) -> str:
    """What a run of this kind gives as its `code`."""
    return f"src/textmill/{model_files()[kind].as_posix()}"


def model_class(kind: object, key: str = "model.kind") -> "type[Model]":
    files = model_files()
    file = files[choose(kind, files, key)]
    model: type[Model] = import_module(f"textmill.{file.parent}.{file.stem}").MODEL
    return model
