"""The source files that a trained model needs in order to predict."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from textmill.training.kinds import PACKAGE, model_files


def prediction_code(kind: str) -> list[Path]:
    """The predictor's and the model's file, and all of this package that they import."""
    return imported_by([PACKAGE / "inference/loading.py", PACKAGE / model_files()[kind]])


def imported_by(starts: Iterable[Path]) -> list[Path]:
    found, waiting = set(), list(starts)
    while waiting:
        if (file := waiting.pop()) in found or not file.is_file():
            continue
        found.add(file)
        for node in _import_statements(file.read_bytes()):
            if isinstance(node, ast.Import):
                waiting += [_file(PACKAGE.parent, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                root, module = file.parents[node.level - 1] if node.level else PACKAGE.parent, node.module or ""
                waiting += [_file(root, f"{module}.{name}") for name in ("", *(alias.name for alias in node.names))]
    return sorted(file for file in found if file.is_relative_to(PACKAGE))


@cache
def _import_statements(source: bytes) -> list[ast.AST]:
    return [node for node in _executed(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    """Every node but those that only a type checker reads."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _executed(child)


def code_digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:32]


def _file(root: Path, module: str) -> Path:
    return root / f"{module.strip('.').replace('.', '/')}.py"
