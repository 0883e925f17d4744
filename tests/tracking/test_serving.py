import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, url2pathname

import numpy as np
import pandas as pd
import pytest

from tests.evaluation.projects import TOKENS, add_run, labelled, pairs, points, produce
from tests.tracking.servers import fetch, free_port, serving
from textmill.errors import UserError
from textmill.evaluation.spreadsheet import read_answers
from textmill.files import write_files
from textmill.runtime.inputs import checked_texts
from textmill.runtime.kinds import BUILT_IN
from textmill.runtime.schema import Schema
from textmill.tracking.location import tracking_uri
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

KINDS = [kind for kind, takes in BUILT_IN.items() if "pretrained" not in takes.reads]
TEXT = Schema(task="classification", inputs=("text",), target="label")
NUMBERS = Schema(task="classification", inputs=("x", "y"), target="label", numeric=True)
ELSEWHERE = """
import json, sys
asked, blocked = json.load(sys.stdin)
sys.modules.update(dict.fromkeys(["textmill", "dvc", "datasets", *blocked]))
import mlflow
print(json.dumps({run: mlflow.pyfunc.load_model(f"models:/{run}@current").predict(asked[run]) for run in asked}))
"""
OWN_KIND = b"""
from torch import nn

from helpers.shapes import fold
from textmill.models import Classifier


class Folded(Classifier):
    reads = ("numbers",)

    def __init__(self, config, codec):
        super().__init__(config, codec)
        self.linear = nn.Linear(len(codec.inputs), self.classes)

    def forward(self, points):
        return self.linear(fold(points))


MODEL = Folded
"""


def add_kind(kind):
    if kind in ("gru", "transformer"):
        add_run(kind, kind, pairs(100, 0), pairs(8, 1), epochs=1)
    elif TOKENS.get(kind) == "numbers":
        add_run(kind, kind, points(16, 60, 0), points(16, 8, 1), epochs=1)
    else:
        add_run(kind, kind, labelled(["a/b", "예"], 60, 0), labelled(["a/b", "예"], 8, 1), epochs=1)
    return registered(kind)


def registered(kind):
    """Its test inputs, and evaluate's answers."""
    produce(kind)
    assert list(sync([kind])) == [(kind, "1", [])]
    inputs, _, predicted = zip(*read_answers(Path("results", kind, "predictions.csv")), strict=True)
    return list(inputs), list(predicted)


def post(port, body, kind="application/json"):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    try:
        return 200, json.load(fetch(Request(f"http://127.0.0.1:{port}/invocations", data, {"Content-Type": kind})))
    except HTTPError as error:
        return error.code, error.read().decode()


def check_answers_elsewhere(cases, folder, blocked=()):
    env = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(), "PYTHONPATH": ""}
    asked = json.dumps([{kind: inputs for kind, (inputs, _) in cases.items()}, blocked])
    answer = subprocess.check_output([sys.executable, "-c", ELSEWHERE], input=asked, text=True, env=env, cwd=folder)
    assert json.loads(answer) == {kind: predicted for kind, (_, predicted) in cases.items()}


def pinned(run):
    """The names in the registered model's requirements."""
    place = Store().client.get_model_version_download_uri(run, "1")
    lines = Path(url2pathname(urlsplit(place).path), "requirements.txt").read_text().splitlines()
    return {line.partition("==")[0] for line in lines}


def test_every_kind_loads_in_one_process_without_textmill(project, tmp_path):
    check_answers_elsewhere({kind: add_kind(kind) for kind in KINDS}, tmp_path)
    assert {"torch", "spacy"} <= pinned("gru")


def test_ngram_and_transformer_need_no_torch(project, tmp_path):
    check_answers_elsewhere({kind: add_kind(kind) for kind in ("ngram", "transformer")}, tmp_path, ["torch", "spacy"])
    shared = {"mlflow", "numpy", "pandas", "pydantic", "safetensors"}
    assert pinned("ngram") == shared | {"scipy"}
    assert pinned("transformer") == shared | {"onnxruntime", "sentencepiece"}


def test_a_users_own_kind_travels_with_its_helper(project, tmp_path):
    helper = b"import tqdm\n\n\ndef fold(points):\n    return -points.flip(1)\n"
    write_files(Path("src"), {"models/folded.py": OWN_KIND, "helpers/shapes.py": helper})
    add_run("folded", "folded", (), (), source="s")
    inputs, predicted = registered("folded")
    assert set(predicted) == {"low", "high"}
    for folder in "src", "artifacts":
        shutil.rmtree(folder)
    check_answers_elsewhere({"folded": (inputs, predicted)}, tmp_path)
    assert {"torch", "tqdm"} <= pinned("folded")


@pytest.mark.parametrize("kind", KINDS if os.environ.get("TEXTMILL_SERVE_ALL") else ["transformer", "mlp"])
def test_the_server_answers_good_bad_and_concurrent_requests(kind, project, tmp_path):
    inputs, predicted = add_kind(kind)
    port, env = free_port(), os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(), "PYTHONPATH": ""}
    command = ["mlflow", "models", "serve", "-m", f"models:/{kind}@current", "--env-manager", "local", "-p", str(port)]
    with serving(command, port, env=env | {"TEXTMILL_MAX_ROWS": "1200"}, cwd=tmp_path):
        bad = [
            b"{",
            b"\xff",
            {"inputs": [None]},
            {"inputs": [1, 2]},
            {"inputs": [["a", "b"]]},
            {"inputs": {"a": [], "b": [1]}},
        ]
        bad += [{"inputs": ["x" * 1_000_001]}, {"inputs": inputs, "params": {"top": -1}}, {"text": "a"}]
        for body in bad:
            status, message = post(port, body)
            assert (status, "Traceback" in message) == (400, False), message[:300]
        oversized = {
            "1,201 rows, and the limit is 1,200": {"inputs": inputs[:1] * 1201},
            "bytes, and the limit is 16,000,000": {"inputs": ["x" * 20_000_000]},
            "500,001 rows": {"inputs": ["x" * 999_999, *[""] * 500_000]},  # As MLflow's array, two terabytes.
        }
        for reason, body in oversized.items():
            status, message = post(port, body)
            assert (status, reason in message, len(message) < 500) == (400, True, True), message[:300]
        assert post(port, {"inputs": inputs * 150}) == (200, {"predictions": predicted * 150})
        assert post(port, {"inputs": []}) == (200, {"predictions": []})
        assert post(port, {"inputs": [""]})[0] == 200

        table = pd.read_csv(f"data/{kind}-source/test.csv").iloc[:, ::-1]
        whole = 200, {"predictions": predicted}
        assert post(port, {"dataframe_split": table.to_dict("split")}) == whole
        assert post(port, {"dataframe_records": table.to_dict("records")}) == whole
        assert post(port, table.to_csv(index=False).encode(), "text/csv") == whole
        (ranked,) = post(port, {"inputs": inputs[:1], "params": {"top": 2}})[1]["predictions"]
        assert (ranked["text"], len(ranked["candidates"])) == (predicted[0], 2)
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda text: post(port, {"inputs": [text]}), inputs * 3))
        assert answers == [(200, {"predictions": [text]}) for text in predicted * 3]


def test_input_formats():
    for data in ["a"], np.array(["a"]), pd.Series(["a"]), {"text": ["a"]}, [{"id": 1, "text": "a"}], {"any": "a"}:
        assert checked_texts(data, TEXT) == ["a"]
    for data in ["1.5,"], [[1.5, None]], pd.DataFrame({"y": [None], "x": [1.5]}), pd.DataFrame([[1.5, None]]):
        assert checked_texts(data, NUMBERS) == ["1.5,"]
    for data in [[1.5]], pd.DataFrame({"y": [1], "z": [2]}), [[b"1", 1]]:
        with pytest.raises(UserError):
            checked_texts(data, NUMBERS)
