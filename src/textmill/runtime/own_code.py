"""Importing a user's own code under a name that nothing else has, so that several versions can share a process.

`code` is a project's `src/`, or a bundle's copy of it. In that code `textmill` means this very package, under
whatever name it was copied, and the user's other modules are found whether or not they are on `sys.path`.
"""

import builtins
import hashlib
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

LIBRARY = __name__.rpartition(".runtime.")[0]
_PREFIX = f"{LIBRARY}_own_"


def own_name(code: Path, name: str) -> str | None:
    """The dotted path below `code` of a module that was imported as `name`, if it is the user's."""
    top, _, rest = name.partition(".")
    if top == "src":
        return rest
    if top != "textmill" and top not in sys.stdlib_module_names:
        for folder, prefix in (code / "models", "models."), (code, ""):
            if (folder / f"{top}.py").is_file() or any((folder / top).rglob("*.py")):
                return prefix + name
    return None


def import_own(code: Path, file: Path) -> ModuleType:
    folder = code.resolve()
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    version = [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files]  # A notebook may load it again.
    package = _PREFIX + hashlib.sha256(repr(version).encode()).hexdigest()[:12]
    if package not in sys.modules:
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = module_from_spec(spec)
        sys.meta_path.insert(0, _Finder(package, folder))
    return import_module(".".join([package, *file.relative_to(code).with_suffix("").parts]))


class _Finder(MetaPathFinder):
    def __init__(self, package: str, code: Path) -> None:
        self._package, self._code = package, code

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self._package}.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self._import)
        return spec

    def _import(self, name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """What an `import` statement calls."""
        if level:
            return __import__(name, scope, local, fromlist, level)
        module = import_module(self._real_name(name))
        if not fromlist:  # `import a.b` binds `a`.
            return sys.modules[self._real_name(name.partition(".")[0])]
        return __import__(module.__name__, fromlist=fromlist)

    def _real_name(self, name: str) -> str:
        if (own := own_name(self._code, name)) is not None:
            return f"{self._package}.{own}".rstrip(".")
        top, dot, rest = name.partition(".")
        return LIBRARY + dot + rest if top == "textmill" else name


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Any) -> None:
        super().__init__(name, path)
        self._builtins = vars(builtins) | {"__import__": importer}

    def get_code(self, name: str) -> CodeType:
        """Never through bytecode, which would be written into a bundle."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)
