"""What lets a built-in kind be listed without torch, and be copied into a project."""

import ast

import pytest

from textmill import models
from textmill.runtime.kinds import BUILT_IN, PACKAGE, RUNTIMES, built_in_file
from textmill.serving.modules import model_class
from textmill.workspace.code import imported_names


def test_every_model_file_is_listed():
    assert set(PACKAGE.glob("models/[!_]*.py")) == set(map(built_in_file, BUILT_IN))


@pytest.mark.parametrize("kind", BUILT_IN)
def test_the_list_says_what_the_class_does(kind):
    found = model_class(kind)
    assert BUILT_IN[kind] == (found.task, found.reads, found.reads_images) and found.runtime in RUNTIMES


@pytest.mark.parametrize("kind", BUILT_IN)
def test_a_model_file_imports_only_the_public_names(kind):
    names = imported_names(ast.walk(ast.parse(built_in_file(kind).read_bytes())), "textmill.models")
    ours = {name for name in names if name.startswith("textmill")}
    assert ours and ours <= {f"textmill.models.{name}" for name in models.__all__}
