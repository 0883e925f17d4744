"""Which of a user's files belong to a kind, and importing them."""

import os

from textmill.files import write_files
from textmill.runtime.own_code import import_own
from textmill.workspace.code import Code

KIND = b"""
from pathlib import Path

import util.sizes
from beside import depth

HERE = Path(__file__).parent
MODEL = util.sizes.WIDTH, depth, (HERE / "settings.json").read_text(), (HERE / "lists" / "stopwords").read_text()
"""
NEEDED = {
    "models/mine.py": KIND,
    "models/beside.py": b"depth = 2",
    "models/settings.json": b"{}",
    "models/lists/stopwords": b"the",
    "util/sizes.py": b"WIDTH = 1",
}


def test_a_kind_takes_what_it_imports_and_names_and_no_namesake(tmp_path):
    write_files(tmp_path, NEEDED | dict.fromkeys(["settings.json", "app/settings.json", "models/other.py"], b"secret"))
    assert Code().add_kind("mine", tmp_path).own == NEEDED


def test_an_edited_helper_is_imported_anew_in_the_same_process(tmp_path):
    write_files(tmp_path, NEEDED)
    assert import_own(tmp_path, tmp_path / "models/mine.py").MODEL == (1, 2, "{}", "the")
    (tmp_path / "util/sizes.py").write_text("WIDTH = 7")
    os.utime(tmp_path / "util/sizes.py", (1, 1))
    assert import_own(tmp_path, tmp_path / "models/mine.py").MODEL[0] == 7
