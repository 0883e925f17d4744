"""A copy of a built-in kind for the user to edit."""

import re
from pathlib import Path

from textmill.config import choose
from textmill.errors import UserError
from textmill.files import write_files
from textmill.runtime.kinds import BUILT_IN, built_in_file
from textmill.workspace.layout import CODE
from textmill.workspace.params import read_params


def eject_kind(kind: str, name: str) -> tuple[Path, str]:
    """In the current project. Returns the new file, and its kind as params spell it."""
    read_params()
    source = built_in_file(choose(kind.replace("_", "-"), BUILT_IN, "KIND"))
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise UserError(f"{name!r} cannot name a kind: start with a letter, and use letters, digits, '-' and '_'")
    file = CODE / "models" / f"{name.replace('-', '_')}.py"
    for taken in file, file.with_suffix(""):
        if taken.exists():
            raise UserError(f"{taken} exists, and nothing is overwritten; choose another name")
    write_files(file.parent, {file.name: source.read_bytes()})
    return file, name.replace("_", "-")
