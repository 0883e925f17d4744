"""What reruns, with real DVC."""

import json
import re
import shutil
import sys

import pytest

from tests.evaluation.projects import labelled
from tests.toys import number_pairs
from textmill.pipeline.fingerprints import STAGES
from textmill.runtime.kinds import PACKAGE

IMPORTS = """
import runpy, sys
sys.argv = sys.argv[1:]
runpy.run_module(sys.argv[0])
print("IMPORTED", *(module.__file__ for name, module in sys.modules.items() if name.startswith("textmill.")))
"""


@pytest.mark.parametrize(("stage", "entry"), list(zip(STAGES, ["pairs", *["pieces"] * 3, "gru", "gru"], strict=True)))
def test_a_fingerprint_covers_what_its_stage_imports(project, stage, entry):
    script = {"tokenize": "tokenize_text"}.get(stage, stage)
    imported = project.run("python", "-c", IMPORTS, f"stages.{script}", entry).partition("IMPORTED")[2].split()
    listed = "".join(path.read_text() for path in project.root.glob(f"artifacts/code/{stage}.txt"))
    listed += (project.root / "artifacts/code/runs/gru.txt").read_text() * (stage in ("train", "evaluate"))
    unlisted = {name for file in imported if (name := file.removeprefix(f"{PACKAGE}/")) not in listed}
    deciding_no_output = "tracking/|workspace/|version|pipeline/(stages|fingerprints)|runtime/(kinds|own_code)"
    deciding_no_output += "|evaluation/(results|__init__)" * (stage == "train")  # Tracking reads results with it.
    assert imported
    assert not [name for name in unlisted if not re.match(deciding_no_output, name)]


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
        ("models/char_mlp.py", {"train: mlp"}),
        ("models/transformer.py", set()),
        ("tracking/sync.py", set()),
        ("serving/scoring.py", {"evaluate: gru, mlp"}),
        ("evaluation/report.html", {"evaluate: gru, mlp"}),
    ],
)
def test_another_textmill_is_refused_and_an_upgrade_reruns_only_what_imports_the_change(project, tmp_path, file, stale):
    release = tmp_path / "release"
    shutil.copytree(PACKAGE, release / "src/textmill")
    shutil.copytree(project.root, release, dirs_exist_ok=True)
    with (release / "src/textmill" / file).open("a") as code:
        code.write("# An edit.\n")
    installed = {"PYTHONPATH": str(release / "src")}
    before = project.digests("artifacts/runs")
    assert "`textmill upgrade`" in project.run(sys.executable, "-m", "stages.train", "mlp", env=installed, fails=True)
    said = project.run("textmill", "upgrade", env=installed)
    assert set(re.findall(r"^  (.*)", said, re.MULTILINE)) == stale and ("Nothing will rerun" in said) == (not stale)
    assert project.digests("artifacts/runs") == before


def test_held_out_rows_change_no_byte_of_the_vocabulary(project):
    before = project.digests("artifacts/datasets/pieces/vocab", "artifacts/datasets/letters/vocab")
    for split in "valid", "test":
        project.write_rows("pairs", split, [(f"{text} Ω quiz", "ж neu") for text in number_pairs(50, 7)[0]])
        project.write_rows("notes", split, [("ΩΩΩ", "other"), ("жжж", "yes")])
    assert {"vocab@pieces", "vocab@letters"} < project.repro("--force", "vocab")
    assert project.digests("artifacts/datasets/pieces/vocab", "artifacts/datasets/letters/vocab") == before


def test_a_typo_stops_at_the_check_and_every_model_still_answers(project):
    before, answer = project.digests("artifacts/runs", "results"), project.predict("gru", "one two")
    with project.params() as params:
        params["runs"]["gru"]["evaluate"] = {"beam_sise": 2}
        params["runs"]["mlp"]["dataset"] = "leters"
        params["runs"]["mlp"]["train"]["lr"] = 0.5
    said = project.run("dvc", "repro", fails=True)
    assert "Did you mean 'beam_size'?" in said and "Did you mean 'letters'?" in said
    assert project.digests("artifacts/runs", "results") == before
    assert project.predict("gru", "one two")[-1:] == answer
    (project.root / "params.yaml").write_text("runs: [")
    assert project.predict("gru", "one two")[-1:] == answer
    project.run("git", "checkout", "params.yaml")
    assert project.repro() == set()


def test_the_check_also_judges_settings_by_the_data(project):
    with project.params() as params:
        params["runs"]["mlp"]["train"]["class_weights"] = {"maybe": 2}
        params["runs"]["gru"]["train"]["device"] = "cuda" if sys.platform == "darwin" else "mps"
        params["runs"]["other"] = params["runs"]["mlp"] | {"train": {"optimizer": "muon"}}
    said = project.run("dvc", "repro", fails=True)
    assert "class_weights: 'maybe' is unknown" in said and "no matrices for muon" in said
    assert "runs.gru.train.device: this machine has no" in said
    project.write_rows("notes", "train", labelled(["yes", "no", "maybe"], 90, 0))
    with project.params() as params:
        del params["runs"]["other"], params["runs"]["gru"]
    project.repro("check")
    with project.params() as params:
        params["runs"]["mlp"]["evaluate"] = {"positive": "yess"}
    assert "Did you mean 'yes'?" in project.run("dvc", "repro", fails=True)
    assert project.predict("mlp", "가가가가")[-1] == "yes"
