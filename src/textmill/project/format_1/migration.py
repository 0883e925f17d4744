"""From a project of format 1, which holds a copy of textmill's source and has DVC track the user's files in place."""

from pathlib import Path

from textmill.config import as_map
from textmill.errors import UserError
from textmill.files import listed
from textmill.project.changes import read_if_there
from textmill.project.files import readme
from textmill.project.format_1.imports import with_new_imports
from textmill.workspace.code import checksum, read_checksums
from textmill.workspace.layout import CODE
from textmill.workspace.params import read_params

WRITTEN = read_checksums(Path(__file__).with_name("checksums.txt"))
"""The files that `textmill init` copied."""
COPY = CODE / "textmill"
_README_BELOW_TITLE = "200a617007ed92ba"
_TASKS = COPY / "classification", COPY / "translation"
_LITTER = {"__pycache__", ".ipynb_checkpoints"}


def migration() -> tuple[dict[Path, bytes | None], list[str]]:
    """The changes to the project in the current folder, and a line about each that the user would look for."""
    files = [path for path in listed(CODE, "**/*") if path.is_file() and _LITTER.isdisjoint(path.parts)]
    copied = [path for path in files if path.is_relative_to(COPY)]
    moves = _moves(copied)
    modules = {_module(old): f"src.{_module(new)}" for old, new in moves.items() if old.suffix == ".py"}
    changes: dict[Path, bytes | None] = {}
    for old, new in ({path: path for path in files if path not in copied} | moves).items():
        package = ".".join(old.parent.parts[1:])
        content = with_new_imports(old, package, modules) if old.suffix == ".py" else old.read_bytes()
        if old != new and changes.get(new, read_if_there(new)) not in (None, content):
            raise UserError(f"{old} would move to {new}, which another file takes; rename one of them")
        changes[new] = content
    if checksum((read_if_there(Path("README.md")) or b"").partition(b"\n")[2]) == _README_BELOW_TITLE:
        changes[Path("README.md")] = readme(Path())
    notes = [f"Moved {old} to {new}." for old, new in moves.items()] + [f"Removed the rest of {COPY}."]
    if pointers := _data_pointers():
        notes.append(f"Removed {', '.join(map(str, pointers))}. Your files stay, and DVC now tracks a copy of them.")
    return changes | dict.fromkeys([*pointers, *copied]), notes


def _moves(copied: list[Path]) -> dict[Path, Path]:
    """Where the user's own files go, and the built-in kinds that they edited, which keep their names."""
    changed = [path for path in copied if WRITTEN.get(path.as_posix()) != checksum(path.read_bytes())]
    if others := [path for path in changed if path.as_posix() in WRITTEN and not _kind_of(path)]:
        raise UserError(
            f"you have edited {', '.join(map(str, others))}, which an upgrade would discard. Move the edit into a "
            "kind of your own, or undo it with git"
        )
    kinds = set(filter(None, map(_kind_of, changed)))
    moved = [path for path in copied if path in changed or _kind_of(path) in kinds]
    return {path: CODE / "models" / path.relative_to(_task_of(path) or COPY) for path in moved}


def _task_of(path: Path) -> Path | None:
    return next((folder for folder in _TASKS if path.is_relative_to(folder)), None)


def _kind_of(path: Path) -> Path | None:
    """The file or folder of the kind that it belongs to."""
    if (task := _task_of(path)) and (name := path.relative_to(task).parts[0]) not in ("base", "__init__.py"):
        return task / name
    return None


def _module(path: Path) -> str:
    return ".".join(path.relative_to(CODE).with_suffix("").parts).removesuffix(".__init__")


def _data_pointers() -> list[Path]:
    pointers = []
    for name, entry in read_params()["sources"].items():
        folder = Path(str(as_map(entry, f"sources.{name}").get("folder")))
        if folder.is_relative_to("data") and (pointer := Path(f"{folder}.dvc")).is_file():
            if not folder.is_dir():
                raise UserError(f"{folder} is not here; run `dvc pull {pointer}` first")
            pointers.append(pointer)
    return pointers
