"""`textmill upgrade`, on a project that the last release of format 1 makes and trains."""

import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.evaluation.projects import labelled
from tests.pipeline.project import Project
from tests.toys import TRANSFORMER, number_pairs
from textmill.project.format_1.imports import with_new_imports
from textmill.project.params_text import without_code_keys

ROOT, FORMAT_1 = Path(__file__).parents[2], "e954622"
LAUNCH = sys.executable, "-c", "from textmill.cli.launch import main; main()"
TEXTS = [text for text, _ in labelled(["yes", "no"], 30, 7)]
INPUTS = {"notes-ngram": TEXTS, "notes-textcnn": TEXTS, "notes-char-mlp": TEXTS, "notes-max-pool": TEXTS}
INPUTS["pairs-transformer"] = number_pairs(30, 7)[0]
ANSWER = """
import json, sys, mlflow, textmill
inputs = json.loads(sys.argv[1])
bundles = {run: [[one.text, round(one.score, 3)] for one in textmill.load(run).rank(inputs[run])] for run in inputs}
served = {run: mlflow.pyfunc.load_model(f"models:/{run}@current").predict(inputs[run]) for run in inputs}
print("ANSWERS", json.dumps([bundles, served]))
"""


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def answers(project, env=None):
    env = {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "MLFLOW_DISABLE_TELEMETRY": "true"} | (env or {})
    printed = project.run("python", "-c", ANSWER, json.dumps(INPUTS), env=env)
    return json.loads(re.search("ANSWERS (.*)", printed)[1])


def everything(project):
    ours = project.digests(".")
    return {name: ours[name] for name in ours if not re.match(r"\.git/|\.dvc/(tmp|cache)/|.*__pycache__", name)}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """With a kind of its own and that kind's helper, three edited built-in kinds and one that is as it was."""
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "release", filter="data")
    release, outside, project = (
        {"PYTHONPATH": str(folder / "release/src")},
        Project(folder),
        Project(folder / "project"),
    )
    outside.run(*LAUNCH, "init", "project", env=release)
    source = project.root / "src/textmill"
    manual = (folder / "release/docs/models.md").read_text()
    (source / "classification/max_pool.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    edit(
        source / "classification/max_pool.py",
        "from textmill.text.codec",
        "from textmill.text.mine import pool\nfrom textmill.text.codec",
    )
    edit(source / "classification/max_pool.py", "self.embedding(ids).relu().amax(1)", "pool(self.embedding(ids))")
    (source / "text/mine.py").write_text(
        "from .vocabulary import PAD\n\n\ndef pool(x):\n    return x.relu().amax(PAD)\n"
    )
    edit(source / "classification/textcnn.py", "nn.ReLU()", "nn.GELU()")
    edit(source / "classification/ngram/model.py", "[1.0, 1.4]", "[2.0, 0.5]")
    edit(source / "translation/transformer.py", "10_000 **", "100 **")

    (folder / "data").mkdir()
    outside.write_rows("new", "notes", labelled(["yes", "no"], 200, 0))
    outside.write_rows("new", "pairs", zip(*number_pairs(200), strict=True))
    project.run(*LAUNCH, "add", "pairs", "../data/new/pairs.csv", "--from=a", "--to=b", env=release)
    project.run(*LAUNCH, "add", "notes", "../data/new/notes.csv", "--text=a", "--label=b", env=release)
    for kind in "char-mlp", "max-pool", "textcnn":
        project.run(*LAUNCH, "add", "notes", "--model", kind, env=release)
    with project.params() as params:
        params["runs"]["pairs-transformer"]["model"] = TRANSFORMER
        for run in params["runs"].values():
            run["train"] |= {"epochs": 3, "lr": 0.02}
    project.repro()
    project.commit()
    return project, answers(project, {"PYTHONPATH": str(project.root / "src")})


@pytest.fixture
def project(trained, tmp_path):
    return Project(shutil.copytree(trained[0].root, tmp_path / "project"))


def test_every_model_answers_as_before_and_then_trains_again(project, trained):
    assert "run `textmill upgrade`" in project.run("textmill", "predict", "notes-ngram", "README.md", fails=True)
    kept = project.digests("artifacts/runs", "results", "data/notes", "mlruns")
    shutil.rmtree(project.root / "data/notes")
    project.run("dvc", "checkout")  # DVC now remembers that it put these files here, and would take them away again.
    said = project.run("textmill", "upgrade")
    project.run("dvc", "checkout")
    assert all(run in re.search("  train: .*", said)[0] for run in INPUTS)
    assert project.digests("artifacts/runs", "results", "data/notes", "mlruns") == kept
    assert not (project.root / "src/textmill").exists() and not list(project.root.glob("data/*.dvc"))
    own = sorted(path.name for path in (project.root / "src/models").iterdir())
    assert own == ["README.md", "max_pool.py", "ngram", "text", "textcnn.py", "transformer.py"]
    assert (project.root / "src/models/max_pool.py").read_text().count("from textmill") == 1
    assert answers(project) == trained[1]

    project.run("textmill", "sync")
    assert answers(project) == trained[1]
    assert {f"train@{run}" for run in INPUTS} < project.repro()
    assert answers(project)[1]["notes-ngram"] == trained[1][1]["notes-ngram"]
    project.commit()
    assert "Nothing will rerun" in project.run("textmill", "upgrade")
    assert project.run("git", "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("file", "added", "message"),
    [
        ("src/textmill/training/loop.py", "# Mine.\n", "edited src/textmill/training/loop.py"),
        ("src/textmill/classification/base/classifier.py", "# Mine.\n", "edited .*base/classifier.py"),
        ("dvc.yaml", "# Mine.\n", "edited dvc.yaml"),
        (
            "src/textmill/text/mine.py",
            "from textmill.training.kinds import code_path\n",
            "mine.py, line 6: .*code_path",
        ),
        ("src/textmill/classification/max_pool.py", "import not_installed\n", "not_installed"),
        ("params.yaml", "  broken: {}\n", "runs.broken"),
    ],
)
def test_what_cannot_be_carried_over_is_named_and_nothing_changes(project, file, added, message):
    with (project.root / file).open("a") as out:
        out.write(added)
    before = everything(project)
    assert re.search(message, project.run("textmill", "upgrade", fails=True))
    assert everything(project) == before


def test_an_edit_of_a_new_projects_pipeline_stays(tmp_path):
    project = Project.create(tmp_path / "project")
    edit(project.root / "dvc.yaml", "stages:\n", "stages: # Mine.\n")
    project.run("textmill", "upgrade")
    assert "# Mine." in (project.root / "dvc.yaml").read_text()


def test_only_imports_are_rewritten(tmp_path):
    before = "if os:  # é\r\n    from textmill.text.vocabulary import (\r\n  PAD as P)  # why\r\n'textmill.a'\r\n"
    (tmp_path / "a.py").write_bytes(before.encode())
    after = before.replace("textmill.text.vocabulary import (\r\n  PAD as P)", "textmill.models import PAD as P")
    assert with_new_imports(tmp_path / "a.py", "textmill.classification", {}) == after.encode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("  a:\r\n    code: src/textmill/x.py\r\n    train: {}  # b\r\n", "  a:\r\n    train: {}  # b\r\n"),
        ("  a:\n    code: 'src/textmill/x'  # why\n    train: {}\n", "  a:\n    # why\n    train: {}\n"),
        ('  {"a": {"code": "src/textmill/x.py", "train": {}}}', '  {"a": {"train": {}}}'),
        ("  a: {train: {}, code: src/textmill/x.py}", "  a: {train: {}}"),
    ],
)
def test_params_lose_their_code_keys_and_nothing_else(before, after):
    assert without_code_keys(f"runs:\n{before}") == f"runs:\n{after}"
