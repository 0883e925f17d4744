"""A user's own kinds: the manual's, as they stand there, and ejected ones."""

import re
import shutil
from pathlib import Path

from tests.pipeline.project import run_entry

MAX_POOL, BAG = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/models.md").read_text(), re.DOTALL
)


def test_the_manuals_kinds_take_one_file_each(project):
    (project.root / "src/models/max_pool.py").write_text(MAX_POOL)
    (project.root / "src/models/bag.py").write_text(BAG)
    with project.params() as params:
        params["runs"] |= {
            "new": run_entry("letters", {"kind": "max-pool"}),
            "bag": run_entry("pieces", {"kind": "bag"}),
        }
    assert project.repro() == {"train@new", "evaluate@new", "train@bag", "evaluate@bag"}
    assert project.predict("new", "가가가가", "각각각각") == ["yes", "no"]
    assert project.run("python", "-c", "import textmill; print(*textmill.load('bag').predict(['one']))").strip()


def test_editing_an_ejected_kinds_helper_reruns_it_alone_and_changes_no_trained_model(project, tmp_path):
    project.run("textmill", "eject", "char-mlp", "mine")
    kind, helper = project.root / "src/models/mine.py", project.root / "src/activations.py"
    kind.write_text(
        kind.read_text()
        .replace("nn.ReLU()", "Active()")
        .replace("import torch\n", "import torch\nfrom activations import Active\n")
    )
    helper.write_text("from torch.nn import GELU as Active\n")
    (project.root / "src/models/unused.py").write_text("")
    with project.params() as params:
        params["runs"]["new"] = run_entry("letters", {"kind": "mine"})
    assert project.repro() == {"train@new", "evaluate@new"}
    scores = project.run("python", "-c", ranking := "import textmill; print(textmill.load('new').rank(['가']))")

    (project.root / "src/models/unused.py").write_text("# An edit.\n")
    assert project.repro() == set()
    helper.write_text("from torch.nn import Tanh as Active\n")
    assert project.run("python", "-c", ranking) == scores
    assert project.repro() == {"train@new", "evaluate@new"}
    assert project.run("python", "-c", ranking) != scores

    helper.write_text("from torch.nn import Tahn as Active\n")
    assert re.search(r"activations\.py, line 1: ImportError", project.run("dvc", "repro", fails=True))
    helper.write_text("from torch.nn import Tanh as Active\n")
    kind.write_text(kind.read_text().replace("return self.head(", "return self.haed("))
    assert re.search(r"mine\.py, line \d+: AttributeError", project.run("dvc", "repro", fails=True))
    assert project.predict("new", "가가가가") == ["yes"]

    copy = str(shutil.copytree(project.root / "artifacts/runs/new/model", tmp_path / "from a stranger"))
    assert "--trust-code" in project.run("textmill", "predict", copy, "README.md", fails=True)
    project.run("textmill", "predict", copy, "README.md", "--trust-code")
