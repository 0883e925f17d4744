"""Running git and DVC in a project."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from textmill.errors import UserError

_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def git(root: Path, *arguments: str) -> str:
    return _run("git", ["git", *arguments], root)


def dvc(root: Path, *arguments: str) -> str:
    return _run("dvc", [sys.executable, "-m", "dvc", *arguments], root)


def shell_word(word: str | Path) -> str:
    """For a command that the user is told to type. Windows has no use for single quotes."""
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(str(word))


def _run(tool: str, command: list[str], root: Path) -> str:
    environment = {key: value for key, value in os.environ.items() if key not in _REPOSITORY_VARIABLES}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])  # For stages.
    environment["PYTHONIOENCODING"] = "utf-8"
    try:
        done = subprocess.run(
            command,
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise UserError(f"{tool} is needed but was not found; install it") from None
    if done.returncode:
        raise UserError(f"{tool} failed in {root}: {(done.stderr or done.stdout).strip()}")
    return done.stdout
