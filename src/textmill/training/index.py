"""A bundle's index: its format, its model's settings and the hashes of its other files. Reading it needs no torch."""

from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.files import hash_files, read_json

FORMAT = 1
INDEX = "bundle.json"


def read_index(folder: Path) -> dict[str, Any]:
    """Of a bundle that is whole, and not from a later release."""
    if not (folder / INDEX).is_file():
        raise UserError(f"no model in {folder}; `dvc repro` trains it or restores it, and `dvc pull` fetches it")
    try:
        index: dict[str, Any] = read_json(folder / INDEX)
        if index["format"] > FORMAT:
            raise UserError(
                f"the model in {folder} has format {index['format']}; upgrade textmill, which reads {FORMAT}"
            )
        for name, digest in index["sha256"].items():
            if hash_files(folder / name) != digest:
                raise ValueError(f"{name} has changed")
        return index | {"model": dict(index["model"])}
    except (ValueError, KeyError, TypeError, AttributeError, FileNotFoundError) as error:
        # With no target, that command would also undo the user's edits to their data.
        remedy = f"copy it again or, in its project, run `dvc checkout --force {folder}`"
        raise UserError(f"the model in {folder} is damaged ({error}); {remedy}") from None
