"""The code that a stage or a model runs. DVC, MLflow and a packaged model all go by this one definition."""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import resolve_name
from pathlib import Path

from textmill.errors import UserError
from textmill.files import listed
from textmill.runtime.kinds import PACKAGE, built_in_file, own_kinds
from textmill.runtime.own_code import own_name

LIBRARY_IMPORT = re.compile(rb"^( *from )textmill([.\w]*)( import (\([^)]*\)|.*))", re.MULTILINE)
"""The package imports from itself only in this form. Matching it is many times quicker than parsing."""
_TEMPLATE_NAME = re.compile(rb'with_name\("(\w+\.html)"\)')


@dataclass
class Code:
    library: dict[str, bytes] = field(default_factory=dict)
    """Files of textmill, by their paths in the package."""
    own: dict[str, bytes] = field(default_factory=dict)
    """The user's files, by their paths in `src/`."""
    outside: set[str] = field(default_factory=set)
    """The other top-level modules that the user's files import."""

    def listing(self) -> str:
        """A line for each file, with its hash."""
        return list_checksums(self.library, "textmill/") + list_checksums(self.own, "src/")

    def digest(self) -> str:
        return hashlib.sha256(self.listing().encode()).hexdigest()[:32]

    def add_library(self, *modules: str) -> Code:
        """These modules, named as below `textmill`, and all of the package that they import."""
        waiting = list(modules)
        while waiting:
            for file in _files_of(PACKAGE, waiting.pop()):
                if (name := file.relative_to(PACKAGE).as_posix()) not in self.library:
                    source = self.library[name] = file.read_bytes()
                    for _, module, _, names in LIBRARY_IMPORT.findall(source):
                        waiting += [f"{module.decode()}.{one}" for one in re.findall(r"\w+", names.decode())]
                    for template in map(bytes.decode, _TEMPLATE_NAME.findall(source)):
                        self.library[Path(name).with_name(template).as_posix()] = file.with_name(template).read_bytes()
        return self

    def add_kind(self, kind: str, code: Path | None) -> Code:
        """A kind's file, and whatever that imports. `code` is the folder of the user's own code."""
        if code is None or kind not in (kinds := own_kinds(code)):
            return self.add_library(f"models.{built_in_file(kind).stem}")
        waiting = _files_of(code, ".".join(kinds[kind].relative_to(code).with_suffix("").parts))
        while waiting:
            file = waiting.pop()
            if (name := file.relative_to(code).as_posix()) not in self.own:
                self.own[name] = file.read_bytes()
                waiting += self._needed_by(file, code) if file.suffix == ".py" else []
        return self

    def _needed_by(self, file: Path, code: Path) -> Iterator[Path]:
        """The user's modules that `file` imports, and their files that it names, such as a list of words."""
        nodes = parsed_nodes(file)
        for module in imported_names(nodes, ".".join(["src", *file.parent.relative_to(code).parts])):
            top, _, rest = module.partition(".")
            if (own := own_name(code, module)) is not None:
                yield from _files_of(code, own)
            elif top == "textmill":
                self.add_library(rest)
            else:
                self.outside.add(top)
        texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        parts, found = {part for text in texts for part in Path(text).parts}, dict[str, Path]()
        for folder in reversed([folder for folder in file.parents if folder.is_relative_to(code)]):
            found |= {path.name: path for path in _spelled_out(folder, parts)}  # Of two with one name, the nearer.
        yield from found.values()


def _spelled_out(folder: Path, parts: set[str]) -> Iterator[Path]:
    """The files below `folder`, other than modules, whose paths from there are made of these `parts`."""
    for path in sorted(folder.iterdir()):
        if path.name in parts and path.suffix != ".py":
            yield from _spelled_out(path, parts) if path.is_dir() else [path]


def parsed_nodes(file: Path) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: {error.msg}") from None


def imported_names(nodes: Iterable[ast.AST], package: str) -> Iterator[str]:
    """In full. After `from a import b` that is `a.b`, whether or not `b` is a module."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + 1:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def whole_library(package: Path = PACKAGE) -> Code:
    files = (path for pattern in ("**/*.py", "**/*.html") for path in listed(package, pattern))
    names = {path.relative_to(package).as_posix(): path for path in files}
    return Code({name: path.read_bytes() for name, path in names.items() if not name.startswith("_template/")})


def _files_of(root: Path, module: str) -> list[Path]:
    """What importing `module` runs below `root`: each package's `__init__.py` on the way, and its own file."""
    found: list[Path] = []
    folder = root
    for part in filter(None, module.split(".")):
        if (folder / f"{part}.py").is_file():
            return [*found, folder / f"{part}.py"]
        folder /= part
        if (folder / "__init__.py").is_file():
            found.append(folder / "__init__.py")
    return found


def checksum(content: bytes) -> str:
    """Line ends are left out of it, since a checkout may change them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def list_checksums(files: Mapping[str, bytes], prefix: str = "") -> str:
    return "".join(f"{checksum(files[name])}  {prefix}{name}\n" for name in sorted(files))


def read_checksums(listing: Path) -> dict[str, str]:
    lines = listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []
    return {name: found for found, _, name in (line.partition("  ") for line in lines)}
