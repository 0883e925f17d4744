import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import textmill
from tests.evaluation.projects import add_run, change, labelled, pairs, points, train
from tests.pipeline.project import Project
from tests.project.environments import borrowing_environment
from textmill.cli.main import app

TEXTS, PAIRS = [text for text, _ in labelled(["a", "b"], 40, 5)], [text for text, _ in pairs(40, 5)]
INPUTS = {"my-ngram": TEXTS, "my-transformer": PAIRS, "2027-mlp": ["1,2", ",-3"], "my-gru": PAIRS, "own": TEXTS}
ANSWER = """
import importlib, json, sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))
inputs = json.loads(sys.argv[1])
models = {name: importlib.import_module(name).load() for name in inputs}
print(json.dumps({name: [[one.text, one.score] for one in models[name].rank(inputs[name])] for name in inputs}))
"""
OWN = """
from pathlib import Path

import yaml
from torch import nn

from textmill.models import Classifier
from .pooling import pool


class Own(Classifier):
    reads = ("characters",)

    def __init__(self, config, codec):
        super().__init__(config, codec)
        width = yaml.safe_load(Path(__file__).with_name("sizes.yaml").read_text())
        self.embedding, self.output = nn.Embedding(len(codec.inputs), width), nn.Linear(width, self.classes)

    def forward(self, ids):
        return self.output(pool(self.embedding(ids)))


MODEL = Own
"""


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The folder that holds them, an environment in which pip has installed them, and each run's own answers."""
    folder = tmp_path_factory.mktemp("packages")
    (folder / "project/src/models").mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "project")
        for name, text in ("own.py", OWN), ("pooling.py", "def pool(x):\n    return x.amax(1)\n"), ("sizes.yaml", "8"):
            Path("src/models", name).write_text(text)
        add_run("my-ngram", "ngram", labelled(["a", "b"], 100, 0), labelled(["a", "b"], 9, 1), "texts")
        add_run("own", "own", None, None, "texts")
        add_run("my-transformer", "transformer", pairs(200, 0), pairs(9, 1))
        add_run("my-gru", "gru", pairs(200, 0), pairs(9, 1))
        add_run("2027-mlp", "mlp", points(2, 100, 0), points(2, 9, 1))
        change("my-ngram", "evaluate", threshold=0.99)
        change("my-transformer", "evaluate", beam_size=2)
        expected = {}
        for run, inputs in INPUTS.items():
            train(run)
            assert command("package", run, folder / run).exit_code == 0
            name = run.replace("-", "_").replace("2027", "model_2027")
            expected[name] = inputs, [[one.text, one.score] for one in textmill.load(run).rank(inputs)]
        assert "not an empty folder" in command("package", "own", folder / "own").output
    environment = borrowing_environment(folder / "environment")
    Project(folder).run("pip", "install", *(f"./{run}" for run in INPUTS), env=environment)
    return folder, environment, expected


@pytest.mark.parametrize(
    ("names", "absent"),
    [
        (["my_ngram", "my_transformer"], ["torch", "spacy", "ctranslate2", "onnx"]),
        (["model_2027_mlp", "my_gru", "own"], ["ctranslate2", "onnxruntime"]),
    ],
)
def test_several_in_one_process_answer_as_textmill_does(packages, names, absent):
    folder, environment, expected = packages
    asked = json.dumps({name: expected[name][0] for name in names})
    blocked = [*absent, "textmill", "dvc", "mlflow", "pandas", "pyarrow", "ruamel"]
    printed = subprocess.check_output(
        ["python", "-c", ANSWER, asked, *blocked], cwd=folder / "environment", env=environment
    )
    for name, found in json.loads(printed).items():
        assert found == [[text, pytest.approx(score, abs=1e-6)] for text, score in expected[name][1]]


@pytest.mark.parametrize(
    ("run", "own"),
    [
        ("my-ngram", {"scipy"}),
        ("my-transformer", {"onnxruntime", "sentencepiece"}),
        ("2027-mlp", {"torch"}),
        ("own", {"torch", "pyyaml"}),
    ],
)
def test_it_brings_only_what_it_needs(packages, run, own):
    listed = tomllib.loads((packages[0] / run / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {name.partition("~")[0].lower() for name in listed} == own | {"numpy", "pydantic", "safetensors"}
