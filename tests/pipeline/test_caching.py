"""What reruns, with real DVC."""

import json
import os
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from textmill.evaluation.code import imported_by
from textmill.training.kinds import code_path, model_files

from tests.evaluation.projects import labelled
from tests.toys import number_pairs

ROOT = Path(__file__).parents[2]
STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]


@pytest.mark.parametrize("stage", STAGES)
def test_a_stages_code_deps_are_exactly_its_imports(stage):
    script = ROOT / f"{re.search(r'-m (.*?) ', STAGES[stage]['do']['cmd'])[1].replace('.', '/')}.py"
    for code, file in [(code_path(kind), file) for kind, file in model_files().items()]:
        model = [ROOT / "src/textmill" / file] * (stage in ("train", "evaluate"))
        paths = [ROOT / os.path.normpath(dep.replace("${item.code}", code)) for dep in STAGES[stage]["do"]["deps"]]
        declared = {file for path in paths for file in [path, *path.rglob("*.py")] if file.suffix == ".py"}
        served = [ROOT / "src/textmill/tracking/served.py"] * (stage == "evaluate")  # MLflow imports it.
        hashed_into_run = [*ROOT.glob("src/textmill/training/[!_]*.py")] * (stage == "evaluate")
        imported = {script, *imported_by([script, *model, *served]), *hashed_into_run}
        assert {file for file in declared if file.name != "__init__.py"} == imported, code


def test_a_second_repro_runs_nothing(project):
    assert project.repro() == set()
    assert json.loads(project.run("dvc", "status", "--json")) == {}
    assert project.run("git", "status", "--porcelain") == ""


def test_a_new_rate_reruns_one_training_and_the_old_one_comes_back(project):
    before = project.digests("artifacts/runs", "results")
    with project.params() as params:
        params["runs"]["mlp"]["train"]["lr"] = "1e-06"
    assert project.repro() == {"train@mlp", "evaluate@mlp"}
    assert list(json.loads(project.run("dvc", "metrics", "diff", "--json"))) == ["results/mlp/metrics.json"]
    project.run("git", "checkout", "params.yaml")
    assert project.repro() == set()
    assert project.digests("artifacts/runs", "results") == before


def test_a_new_beam_size_or_test_file_retrains_nothing(project):
    with project.params() as params:
        params["runs"]["gru"]["evaluate"]["beam_size"] = 3
    project.write_rows("notes", "test", labelled(["yes", "no", "new"], 30, 9))
    assert project.repro() == {
        "evaluate@gru",
        "fetch@notes",
        "tokenize@letters",
        "numericalize@letters",
        "evaluate@mlp",
    }


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("classification/char_mlp.py", {"train@mlp", "evaluate@mlp"}),
        ("classification/base/classifier.py", {"train@mlp", "evaluate@mlp"}),
        ("translation/transformer.py", set()),
        ("inference/search.py", {"evaluate@gru", "evaluate@mlp"}),
    ],
)
def test_an_edit_touches_only_what_imports_it(project, file, stale):
    with (project.root / "src/textmill" / file).open("a") as code:
        code.write("# An edit.\n")
    assert set(json.loads(project.run("dvc", "status", "--json"))) == stale


def test_held_out_rows_change_no_byte_of_the_vocabulary(project):
    before = project.digests("artifacts/datasets/pieces/vocab", "artifacts/datasets/letters/vocab")
    for split in "valid", "test":
        project.write_rows("pairs", split, [(f"{text} Ω quiz", "ж neu") for text in number_pairs(50, 7)[0]])
        project.write_rows("notes", split, [("ΩΩΩ", "other"), ("жжж", "yes")])
    assert {"vocab@pieces", "vocab@letters"} < project.repro("--force", "vocab")
    assert project.digests("artifacts/datasets/pieces/vocab", "artifacts/datasets/letters/vocab") == before


@pytest.mark.parametrize(
    ("kind", "message"),
    [("lstm", "runs.gru.model.kind: 'lstm' is unknown; choose from gru"), ("transformer", "runs.gru.code: must be")],
)
def test_a_mistake_reaches_the_user_through_dvc(project, kind, message):
    with project.params() as params:
        params["runs"]["gru"]["model"]["kind"] = kind
    assert message in project.run("dvc", "repro", fails=True)
