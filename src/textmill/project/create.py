"""A new project: the pipeline, empty params, a pin of textmill and a CI workflow."""

import os
import shutil
import stat
from pathlib import Path

from textmill.errors import UserError
from textmill.project.changes import changing
from textmill.project.files import enclosing_repository, extended_files, pin_notes, pipeline_files, starting_files
from textmill.workspace.sharing import SHARING, new_sharing
from textmill.workspace.tools import git


def create_project(root: Path) -> list[str]:
    """Returns what the user should know. Files that `root` holds already keep their content, and are not committed."""
    if root.is_file():
        raise UserError(f"{root} is a file; name a new folder")
    for path in root / "params.yaml", *pipeline_files(root):
        if os.path.lexists(path):
            raise UserError(f"{root} already holds {path.relative_to(root)}; name a new folder")
    repository = enclosing_repository(root)
    files = pipeline_files(root) | extended_files(root) | starting_files(root, repository or root)
    if not os.path.lexists(root / SHARING):
        files[root / SHARING] = new_sharing(root).encode()
    new, notes = [path for path in files if not path.exists()], pin_notes(root, files)
    if (root / "data").is_dir():
        notes.append(f"Git now ignores new files in {root / 'data'}, as its .gitignore says.")
    with changing(files) as undo:
        if repository:
            workflows = [f"Its CI workflow is {path}." for path in new if path.suffix == ".yml"]
            return [f"It is part of the git repository {repository}. Nothing was committed.", *workflows, *notes]
        undo.callback(_remove_repository, root / ".git")
        _commit(root, [path.relative_to(root).as_posix() for path in new])
    return notes


def _commit(root: Path, names: list[str]) -> None:
    git(root, "init", "--quiet")
    identity = []  # For this commit only, so that it never hides one that the user sets later.
    for key, fallback in (("user.name", "textmill"), ("user.email", "textmill@localhost")):
        if not git(root, "config", "--default", "", "--get", key).strip():
            identity += ["-c", f"{key}={fallback}"]
    git(root, "add", "--force", "--", *names)
    git(root, *identity, "commit", "--quiet", "--message", "Start a textmill project")


def _remove_repository(folder: Path) -> None:
    for path in folder.glob("objects/*/*"):
        path.chmod(stat.S_IRWXU)  # Git's objects are read-only, and Windows does not delete such a file.
    shutil.rmtree(folder, ignore_errors=True)
