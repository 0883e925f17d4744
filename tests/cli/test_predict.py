import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import textmill
from tests.evaluation.projects import add_run, labelled, pairs, points, train
from tests.toys import translator_of
from textmill.cli.main import app
from textmill.errors import UserError
from textmill.runtime.bundle import open_bundle
from textmill.serving.modules import load_model
from textmill.shipping.export import export_model
from textmill.workspace.layout import model_dir

YES, NO = "가가가가", "각각각각"


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        for kind in "textcnn", "char-mlp":
            add_run(kind, kind, labelled(["yes", "=no"], 300, 0), labelled(["yes", "=no"], 9, 1), "texts")
        for kind in "mlp", "perceptron", "conv2d":
            width = 16 if kind == "conv2d" else 2
            add_run(kind, kind, points(width, 100, 0), points(width, 9, 1))
        add_run("transformer", "transformer", pairs(300, 0), pairs(9, 1), epochs=12)
        for run in "textcnn", "char-mlp", "mlp", "perceptron", "conv2d", "transformer":
            train(run)
        yield


def command(*arguments, stdin=None, fails=False):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin)
    assert (result.exit_code != 0) == fails and isinstance(result.exception, SystemExit | None), result.exception
    return result


def test_one_line_out_for_each_line_in():
    text = f"\ufeff{YES}\r\n\n{NO}\u2028{NO}\x85\r\0\n{YES}"
    labels = command("predict", "textcnn", stdin=text.encode()).stdout.split("\n")
    assert len(labels) == 5 and (labels[0], *labels[2:]) == ("yes", "=no", "yes", "")
    lines = command("predict", "transformer", stdin="red dog runs.\n\nold cat runs.\n").stdout.split("\n")
    assert list(map(bool, lines)) == [True, False, True, False]


def test_paths_mean_the_same_in_a_subfolder(monkeypatch):
    monkeypatch.chdir("data")
    assert command("predict", "../artifacts/runs/mlp/model", stdin="NA,5\n").stdout == "high\n"


def test_top_and_json():
    (record,) = map(json.loads, command("predict", "textcnn", "--json", "--top", 5, stdin=YES).stdout.splitlines())
    assert (record["input"], record["prediction"]) == (YES, "yes")
    assert sum(candidate["score"] for candidate in record["candidates"]) == pytest.approx(1, abs=1e-5)
    assert len(command("predict", "transformer", "--top", 3, stdin="big dog.").stdout.split("\t")) == 6


def test_a_long_text_is_reported():
    assert "read only up to it, first on line 2" in command("predict", "textcnn", stdin="a\n" + "a" * 20_001).stderr


def test_an_answer_comes_before_the_input_ends():
    launch = [sys.executable, "-c", "from textmill.cli.launch import main; main()", "predict", "mlp"]
    with subprocess.Popen(launch, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"3,3\n")
        assert process.stdout.readline() == b"high\n"
    assert process.returncode == 0


def test_a_table_comes_back_whole_and_as_text(tmp_path):
    rows = f"id;Text;score\n007;{YES};-1\n;;\n=1+1;{NO};NA\n"
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(rows.encode()))
    table = list(csv.reader(io.StringIO(command("predict", "textcnn", tmp_path / "in.csv.gz").stdout), delimiter=";"))
    assert table[0] == ["id", "Text", "score", "new_predicted", "new_score"]
    assert [row[:4] for row in table[1:]] == [["007", YES, "-1", "yes"], [""] * 4, ["'=1+1", NO, "NA", "'=no"]]
    command("predict", "textcnn", tmp_path / "in.csv.gz", "-o", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "C2", "A4")] == [
        ("007", "s"),
        (-1, "n"),
        ("=1+1", "s"),
    ]


def test_typed_formats_keep_their_types(tmp_path):
    records = [{"x0": 3.5, "x1": None, "tags": [1]}, {"x0": -3.0, "x1": -2, "tags": []}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "in.parquet")
    (tmp_path / "in.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    command("predict", "mlp", tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    lines = command("predict", "mlp", tmp_path / "in.jsonl").stdout.splitlines()
    for found in pq.read_table(tmp_path / "out.parquet").to_pylist(), list(map(json.loads, lines)):
        assert all(0.5 < record.pop("score") <= 1 for record in found)
        assert found == [records[0] | {"predicted": "high"}, records[1] | {"predicted": "low"}]


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["nothing"], b"", "choose from textcnn, char-mlp"),
        (["mlp", "missing.txt"], b"", "No such file"),
        (["mlp", "-o", "params.yaml"], b"", "exists"),
        (["mlp", "-o", "new.txt"], b"1,2\n1,2,3\n", "line 2: expected 2 comma-separated numbers"),
        (["mlp", "--beam-size", 2], b"", "beam_size: unknown key"),
        (["mlp", "-o", "new.txt.xlsx"], b"", "only a table"),
        (["mlp", "--device", "gpu"], b"", "choose from auto"),
        (["mlp", "--explain"], b"", "reads numbers"),
        (["transformer", "--explain"], b"", "only a classifier of text"),
        (["textcnn,char-mlp", "--precision", 0.9], b"", "an ensemble"),
        (["mlp"], b"inf,1", "not a number"),
        (["textcnn"], b"fine\ncaf\xe9\n", "line 2 is not UTF-8"),
        (["textcnn"], b"a" * 2_000_000, "limit"),
    ],
    ids=range(13),
)
def test_a_failure_is_one_message(arguments, stdin, message):
    assert message in command("predict", *arguments, stdin=stdin, fails=True).output
    assert not list(Path().glob("*new.txt*"))


def test_ctranslate2_translates_as_we_do(tmp_path):
    ctranslate2, sentencepiece = pytest.importorskip("ctranslate2"), pytest.importorskip("sentencepiece")
    command("export", "transformer", tmp_path)
    pieces, texts = sentencepiece.SentencePieceProcessor(str(tmp_path / "subwords.model")), [s for s, _ in pairs(20, 5)]
    found = ctranslate2.Translator(str(tmp_path)).translate_batch(pieces.encode(texts, out_type=str), beam_size=1)
    unrounded = translator_of(load_model(open_bundle(model_dir("transformer"))), beam_size=1)
    assert [pieces.decode(one.hypotheses[0]) for one in found] == unrounded.predict(texts)
    assert "not an empty folder" in command("export", "transformer", tmp_path, fails=True).output


@pytest.mark.parametrize("run", ["textcnn", "char-mlp", "mlp", "perceptron", "conv2d", "textcnn with no table"])
def test_onnx_runtime_gives_our_probabilities(run, tmp_path, monkeypatch):
    if run == "textcnn with no table":
        run = "textcnn"
        monkeypatch.setattr("textmill.kernels.lookups._MOST_LOOKED_UP", 0)
    runtime = pytest.importorskip("onnxruntime")
    command("export", run, tmp_path)
    about, session = (
        json.loads((tmp_path / "inputs.json").read_text()),
        runtime.InferenceSession(tmp_path / "model.onnx"),
    )
    if "features" in about:
        inputs = np.random.default_rng(0).normal(size=(4, len(about["features"])))
        inputs[0, 0] = np.nan
        texts = [",".join(map(str, row)) for row in inputs]
    else:
        texts = ["가", "", f"{NO} 12 unseen", YES * 20]
        inputs = np.full((4, 80), about["padding"])
        for row, text in zip(inputs, texts, strict=True):
            row[: len(text)] = [about["ids"].get(character, about["unknown"]) for character in text]
    expected = textmill.load(run).probabilities(texts)
    np.testing.assert_allclose(session.run(None, {"inputs": inputs})[0], expected, atol=1e-4)
    first = inputs[:1] if "features" in about else inputs[:1, :1]
    np.testing.assert_allclose(session.run(None, {"inputs": first})[0], expected[:1], atol=1e-4)


def test_an_export_states_its_threshold(tmp_path):
    pytest.importorskip("onnxscript")
    export_model(open_bundle(model_dir("textcnn")), tmp_path, {"threshold": 0.3})
    about = json.loads((tmp_path / "inputs.json").read_text())
    assert (about["threshold"], about["positive"]) == (0.3, about["labels"][1])


def test_python_reads_numbers_as_the_command_and_training_do():
    model = textmill.load("mlp")
    assert model.rank(["NA,1", [True, False], "true, 1 000"], np.int64(2)) == model.rank([",1", "1,0", "1,1000"], 2)
    assert model.rank(["-,1"]) == model.rank([".,1"]) == model.rank([",1"])
    for row in "1.2.3,4", "1_0,1", "1e39,1", "9" * 39 + ",1", "1,2,3":
        with pytest.raises(UserError, match="input 2: "):
            model.predict(["1,2", row])


def test_scores_take_the_tables_decimal_mark(tmp_path):
    names = textmill.load("mlp").codec.schema.inputs
    (tmp_path / "in.csv").write_text(f"{';'.join(names)}\n1,5;2\n")
    score = command("predict", "mlp", tmp_path / "in.csv", "--decimal", ",").stdout.split(";")[-1].strip('"\n')
    assert "." not in score and float(score.replace(",", ".")) == round(
        textmill.load("mlp").rank(["1.5,2"])[0].score, 6
    )
