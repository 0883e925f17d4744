"""The model kinds. Each is a file in `translation/` or `classification/` that sets `MODEL`.

A kind that outgrows one file is a folder there, whose `model.py` does.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from textmill.config import choose

if TYPE_CHECKING:
    from textmill.training.model import Model

PACKAGE = Path(__file__).parents[1]
TASKS = ("translation", "classification")


def model_files(task: str | None = None) -> dict[str, Path]:
    """The file that sets each kind's `MODEL`, relative to the package."""
    files = []
    for folder in (PACKAGE / name for name in ([task] if task else TASKS)):
        found = [*folder.glob("[!_.]*.py"), *folder.glob("*/model.py")]
        files += sorted(path.relative_to(PACKAGE) for path in found)
    return {file.parts[1].removesuffix(".py").replace("_", "-"): file for file in files}


def code_path(kind: str) -> str:
    """What a run of this kind gives as its `code`."""
    return "/".join(["src/textmill", *model_files()[kind].parts[:2]])


def model_class(kind: object, key: str = "model.kind") -> "type[Model]":
    files = model_files()
    module = ".".join(files[choose(kind, files, key)].with_suffix("").parts)
    model: type[Model] = import_module(f"textmill.{module}").MODEL
    return model
