"""Pointing the imports in a user's file at the places where their names are now."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from textmill import models
from textmill.errors import UserError
from textmill.workspace.code import parsed_nodes, whole_library

_RENAMED = {"textmill.translation.base.products.Linear": ("textmill.kernels.products", "FastLinear")}


def with_new_imports(file: Path, package: str, moved: Mapping[str, str]) -> bytes:
    """`package` is the one that the file was in. `moved` gives the new name of each of the user's own modules."""
    nodes = [node for node in parsed_nodes(file) if isinstance(node, ast.Import | ast.ImportFrom)]
    lines = file.read_bytes().splitlines(keepends=True)
    for statements in reversed(_neighbours([node for node in nodes if _is_ours(node, package)])):
        first, last, names = statements[0], statements[-1], defaultdict(list)
        for node in statements:
            for module, name in _new_imports(node, package, moved, f"{file}, line {node.lineno}"):
                names[module].append(name)
        before, end = lines[first.lineno - 1][: first.col_offset], last.end_lineno or last.lineno
        after = lines[end - 1][last.end_col_offset :]
        between = b"; " if before.strip() else (b"\r\n" if after.endswith(b"\r\n") else b"\n") + before
        new = [f"from {module} import {', '.join(sorted(names[module]))}".encode() for module in sorted(names)]
        lines[first.lineno - 1 : end] = [before + between.join(new) + after]
    return b"".join(lines)


def _is_ours(node: ast.Import | ast.ImportFrom, package: str) -> bool:
    if isinstance(node, ast.Import):
        return any(alias.name.startswith("textmill.") for alias in node.names)
    return (package if node.level else node.module or "").partition(".")[0] == "textmill"


def _neighbours(nodes: list[ast.Import | ast.ImportFrom]) -> list[list[ast.Import | ast.ImportFrom]]:
    """Runs of statements on consecutive lines, which are merged."""
    runs: list[list[ast.Import | ast.ImportFrom]] = []
    for node in sorted(nodes, key=lambda node: node.lineno):
        if runs and (runs[-1][-1].end_lineno, runs[-1][-1].col_offset) == (node.lineno - 1, node.col_offset):
            runs[-1].append(node)
        else:
            runs.append([node])
    return runs


def _new_imports(
    node: ast.Import | ast.ImportFrom, package: str, moved: Mapping[str, str], where: str
) -> Iterator[tuple[str, str]]:
    """For each imported name: its new module, and what follows `import`."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module, name = resolve_name("." * node.level + (node.module or ""), package), alias.name
        elif alias.asname and "." in alias.name:
            module, _, name = alias.name.rpartition(".")
        else:
            raise UserError(f"{where}: write this as `from ... import ...`, which the upgrade can follow")
        if not (found := _new_home(module, name, moved)):
            raise UserError(f"{where}: textmill no longer has {module}.{name}; copy it into your own file")
        called = alias.asname or name
        yield found[0], found[1] + f" as {called}" * (called != found[1])


def _new_home(module: str, name: str, moved: Mapping[str, str]) -> tuple[str, str] | None:
    if (whole := f"{module}.{name}") in moved:
        return moved[whole].rpartition(".")[::2]
    if module in moved or module == "textmill":
        return moved.get(module, module), name
    if name in models.__all__:
        return "textmill.models", name
    homes = _homes()[name]
    alike = [home for home in homes if home.rpartition(".")[2] == module.rpartition(".")[2]] or homes
    return _RENAMED.get(whole, (alike[0], name) if len(alike) == 1 else None)


@cache
def _homes() -> dict[str, list[str]]:
    """For each name, the modules that define it, and the packages that hold a module of that name."""
    homes = defaultdict(list)
    for path, source in whole_library().library.items():
        if path.endswith(".py"):
            *package, stem = "textmill", *path.removesuffix(".py").split("/")
            homes[stem].append(".".join(package))
            for node in ast.parse(source).body:
                for name in _defined_by(node):
                    homes[name].append(".".join([*package, stem]))
    return homes


def _defined_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    names = ast.walk(node) if isinstance(node, ast.Assign | ast.AnnAssign) else ()
    return [name.id for name in names if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)]
