"""Both kinds through the real commands: DVC, MLflow, `predict` and a package."""

import json
import subprocess
import tomllib

import pytest

from tests.pipeline.project import Project
from tests.pretrained.tiny import save_encoder, tickets, write_tables
from tests.project.environments import borrowing_environment
from tests.shipping.test_package import ANSWER
from textmill.project.create import create_project

INPUTS = {"t-encoder": tickets(5, seed=3)[0], "p-seq2seq": ["one two", "five"]}
FROM_MLFLOW = """
import json, sys
import mlflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
sys.modules.update(torch=None, transformers=None)
print(json.dumps(mlflow.pyfunc.load_model(f"models:/{sys.argv[1]}@current").predict(sys.argv[2:])))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, bert, translators):
    write_tables(folder := tmp_path_factory.mktemp("pretrained"))
    create_project(folder / "project")
    project = Project(folder / "project")
    for arguments, model in (
        ("t ../t.csv --text text --label label --model encoder", bert),
        ("p ../p.csv --from en --to de --model seq2seq", translators["marian"]),
    ):
        project.run("textmill", "add", *arguments.split(), "--pretrained", str(model))
    with project.params() as params:
        params["runs"]["p-seq2seq"]["train"] |= {"lr": 0.01, "epochs": 15}
    project.run("dvc", "repro")
    return project


def read(project, path):
    return json.loads((project.root / path).read_text(encoding="utf-8"))


def predicted(project, run):
    (project.root.parent / "in.txt").write_text("\n".join(INPUTS[run]))
    return project.run("textmill", "predict", run, "../in.txt").splitlines()


def test_the_report_says_what_the_pairs_added(project):
    metrics, report = read(project, "results/p-seq2seq/metrics.json"), project.root / "results/p-seq2seq/report.html"
    assert metrics["chrf"] > metrics["chrf_untuned"] and "bleu_untuned" in metrics
    assert "untuned" in report.read_text(encoding="utf-8").lower()


@pytest.mark.parametrize("run", INPUTS)
def test_the_mlflow_model_answers_as_predict_does_with_no_torch(project, run):
    printed = project.run("python", "-c", FROM_MLFLOW, run, *INPUTS[run])
    assert json.dumps(predicted(project, run)) in printed


def test_packages_need_no_torch(project, tmp_path):
    for run in INPUTS:
        project.run("textmill", "package", run, str(tmp_path / run))
        needed = tomllib.loads((tmp_path / run / "pyproject.toml").read_text())["project"]["dependencies"]
        assert not [line for line in needed if line.startswith(("torch", "transformers"))]
        (kept,) = (tmp_path / run).glob("*/model/weights.safetensors")
        assert (
            kept.stat().st_size < (project.root / f"artifacts/runs/{run}/model/weights.safetensors").stat().st_size / 5
        )
    environment = borrowing_environment(tmp_path / "environment")
    Project(tmp_path).run("pip", "install", *(f"./{run}" for run in INPUTS), env=environment)
    asked = json.dumps({run.replace("-", "_"): texts for run, texts in INPUTS.items()})
    blocked = "torch", "transformers", "huggingface_hub", "textmill"
    printed = subprocess.check_output(["python", "-c", ANSWER, asked, *blocked], env=environment)
    for run, found in zip(INPUTS, json.loads(printed).values(), strict=True):
        assert [text for text, _ in found] == predicted(project, run)


def test_other_pretrained_weights_retrain_that_run_alone(project):
    before = read(project, "artifacts/runs/t-encoder/run.json")
    save_encoder(project.root / "data/pretrained/tiny-bert", seed=1)
    printed, after = project.run("dvc", "repro"), read(project, "artifacts/runs/t-encoder/run.json")
    assert "Running stage 'train@t-encoder'" in printed and "Running stage 'train@p-seq2seq'" not in printed
    assert before["params"]["tokenize"]["revision"] != after["params"]["tokenize"]["revision"]
    assert before["key"] != after["key"]
