"""The manual's new model, as it stands there."""

import re
from pathlib import Path

from tests.pipeline.project import run_entry

MANUAL = Path(__file__).parents[2] / "docs/models.md"


def test_a_new_kind_takes_one_file_and_one_entry(project):
    code, file = (
        re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1],
        "src/textmill/classification/max_pool.py",
    )
    (project.root / file).write_text(code)
    with project.params() as params:
        params["runs"]["new"] = run_entry("letters", {"kind": "char-mlp"}) | {
            "code": file,
            "model": {"kind": "max-pool"},
        }
    assert project.repro() == {"train@new", "evaluate@new"}
    assert project.run("python", "-c", "import textmill; print(*textmill.load('new').predict(['가가가가']))") == "yes\n"
    (project.root / "in.txt").write_text("각각각각\n", encoding="utf-8")
    assert project.run("textmill", "predict", "new", "in.txt") == "no\n"


def test_so_does_a_new_translator(project):
    file = "src/textmill/translation/bag.py"
    (project.root / file).write_text(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    with project.params() as params:
        params["runs"]["new"] = run_entry("pieces", {"kind": "gru"}) | {"code": file, "model": {"kind": "bag"}}
    assert project.repro() == {"train@new", "evaluate@new"}
    assert project.run("python", "-c", "import textmill; print(*textmill.load('new').predict(['one']))").strip()
