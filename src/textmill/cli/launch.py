"""The console entry. Inside a project, every command runs that project's own copy of the package."""

import os
import sys
from collections.abc import Callable
from contextlib import chdir
from functools import wraps
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from textmill.startup import project_root, relax_collector


def from_project_root(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command be typed in any folder of a project. Its `Path` arguments keep meaning what they meant there."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        root = project_root()
        if root is None or root == Path.cwd():
            return command(*arguments, **options)
        anchored = _anchor(list(arguments)), {name: _anchor(value) for name, value in options.items()}
        with chdir(root):
            return command(*anchored[0], **anchored[1])

    return run


def _anchor(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_anchor, value))
    return value.absolute() if isinstance(value, Path) and str(value) != "-" else value


def main() -> None:
    relax_collector()
    root = project_root()
    if root and not (root / "src/textmill").samefile(Path(__file__).parents[1]):
        # So far only this module and its empty parents were imported from the installed copy.
        for name in [name for name in sys.modules if name.partition(".")[0] == "textmill"]:
            del sys.modules[name]
        sys.path.insert(0, str(root / "src"))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root / "src"), os.environ.get("PYTHONPATH")]))
        invalidate_caches()
    import_module("textmill.cli.main").main()
