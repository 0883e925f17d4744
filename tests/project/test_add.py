import json
import shutil
from pathlib import Path

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML
from typer.testing import CliRunner

from textmill.cli.add import add as add_command
from textmill.errors import UserError
from textmill.project import adding
from textmill.project.create import create_project
from textmill.project.eject import eject_kind
from textmill.project.params_text import with_entry
from textmill.sources.fetch import fetch, parse_source
from textmill.workspace.params import read_params
from textmill.workspace.tools import dvc, git

TICKETS = "Body,Team\n" + "".join(f"ticket number {n},team {n % 3}\n" for n in range(60)) + "no team,\n"
ADD = "tickets ../t.csv --text body --label team"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    create_project(root := tmp_path_factory.mktemp("template"))
    return root


@pytest.fixture
def project(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path / "project")
    (tmp_path / "t.csv").write_text(TICKETS)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def quick(project, monkeypatch):
    """A project in which DVC is not run, for tests of what comes before it."""
    monkeypatch.setattr(adding, "dvc", lambda *arguments: None)
    return project


def add(arguments):
    app = typer.Typer()
    app.command()(add_command)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def fetched(name):
    return fetch(name, parse_source(name, read_params()["sources"][name]), Path("artifacts/check"))["splits"]


def snapshot(root):
    paths = (path for path in root.rglob("*") if not {".git", ".dvc"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}, git(root, "status", "--porcelain")


def test_the_data_is_shown_copied_and_tracked_by_dvc(project, monkeypatch):
    before = (project / "params.yaml").read_text()
    monkeypatch.chdir(project / "data")
    output = add(ADD.replace("../", "../../"))
    for fact in ("60 rows", "3 classes", "1 row skipped for having no label", "body -> team", "evaluate@tickets-ngram"):
        assert fact in output
    assert (project / "data/tickets/t.csv").read_text() == TICKETS
    changes = git(project, "status", "--porcelain").splitlines()
    assert changes == [" M params.yaml", "?? dvc.lock"]
    assert (project / "artifacts/originals/tickets/t.csv").read_text() == TICKETS
    after = (project / "params.yaml").read_text()
    assert all(line in after for line in before.splitlines() if line.startswith("#"))
    assert read_params(project / "params.yaml")["runs"]["tickets-ngram"] == {
        "dataset": "tickets-characters",
        "model": {"kind": "ngram"},
        "train": {"lr": "auto", "epochs": "auto", "seed": 1},
        "evaluate": {},
    }
    assert "evaluate@tickets-ngram" in dvc(project, "stage", "list", "--name-only")


def test_more_models_share_the_source(quick):
    add(ADD)
    add("tickets --model textcnn")
    add(f"{ADD} --model char-mlp")
    assert {name: run["dataset"] for name, run in read_params()["runs"].items()} == {
        "tickets-ngram": "tickets-characters",
        "tickets-textcnn": "tickets-words",
        "tickets-char-mlp": "tickets-characters",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{ADD} --model ngram", "already has tickets-ngram"),
        ("tickets ../t.csv --text team --label body --model textcnn", "already exists"),
        ("tickets --model gru", "choose from .*ngram"),
        ("tickets --model bert", "unknown; choose from .*ngram"),
        ("vectors ../t.csv --text body --label team", "already exists"),
        ("../x ../t.csv --text body --label team", "cannot name a source"),
        ("x", "no source x yet"),
        ("x ../t.csv --text body", "name the columns"),
        ("x ../gone.csv --text body --label team", "not found"),
        ("x ../t.csv --text body --label kind", r'\.\./t\.csv: no column "kind"; the file has "Body" and "Team"'),
        ("x ../t.csv --text body --label team --test ../t.csv", "test would repeat train"),
        ("x ../t.csv --features body --label team", "give it as --text"),
        ("x ../t.csv --text 1 --label 2", "If that row is a header, pass --header"),
    ],
)
def test_a_refused_add_changes_nothing(quick, arguments, message):
    add(ADD)
    before = snapshot(quick)
    with pytest.raises(UserError, match=message):
        add(arguments)
    assert snapshot(quick) == before


def test_a_failure_in_dvc_is_undone(project):
    (project / "dvc.yaml").write_text("stages: [broken")
    before = snapshot(project)
    with pytest.raises(UserError, match="dvc failed"):
        add(ADD)
    assert snapshot(project) == before


def test_reading_options_reach_the_stage(quick):
    for folder, rows in (("a", 40), ("b", 3)):
        Path(f"../{folder}").mkdir()
        Path(f"../{folder}/t.tsv").write_text("".join(f'{n % 2}\t"café {n}\n' for n in range(rows)), "cp1252")
    add("2024 ../a/t.tsv --test ../b/t.tsv --text 2 --label 1 --encoding cp1252 --quoting off")
    assert [facts["rows"] for facts in fetched("2024").values()] == [34, 6, 3]


def test_aligned_files_and_a_script_without_spaces(quick):
    for name, line in {"t.en": "It is {} o'clock", "t.ja": "今は{}時です", "t.de": "Es ist {} Uhr"}.items():
        Path("..", name).write_text("".join(line.format(n) + "\n" for n in range(40)), "utf-8")
    add("ja ../t.en ../t.ja --model gru")
    add("de ../t.en ../t.de --model gru")
    add("de")
    assert {name: dataset["tokenize"] for name, dataset in read_params()["datasets"].items()} == {
        "ja-subwords": {"kind": "subwords"},
        "de-words": {"kind": "words", "language": "en", "target_language": "de"},
        "de-subwords": {"kind": "subwords"},
    }
    assert read_params()["runs"]["de-transformer"]["evaluate"] == {"beam_size": 5}
    assert sum(facts["rows"] for facts in fetched("ja").values()) == 40


def test_numbers(quick):
    Path("../n.csv").write_text("a;b;c;d;kind\n" + "".join(f"{n},5;NA;1;2;{n % 2}\n" for n in range(40)))
    assert ".5,,1,2'" in add("n ../n.csv --features a,b,c,d --label kind --decimal ,")
    assert "n-mlp" in read_params()["runs"]
    add("n --model conv2d")
    assert read_params()["runs"]["n-conv2d"]["model"] == {"kind": "conv2d", "shape": [1, 2, 2]}


@pytest.mark.parametrize("kinds", [("conv2d", "mlp"), ("mlp", "conv2d")])
def test_only_pixels_share_one_scale(quick, kinds):
    Path("../n.csv").write_text("a,b,c,d,kind\n" + "".join(f"{n},5,{n % 7},2,{n % 2}\n" for n in range(40)))
    add(f"n ../n.csv --features a,b,c,d --label kind --model {kinds[0]}")
    add(f"n --model {kinds[1]}")
    params = read_params()
    vocabs = {name: params["datasets"][run["dataset"]]["vocab"] for name, run in params["runs"].items()}
    assert vocabs == {"n-mlp": {}, "n-conv2d": {"scaling": "shared"}}


def test_a_copy_of_conv2d_is_set_up_for_pixels_too(quick):
    Path("../n.csv").write_text("a,b,c,d,kind\n" + "".join(f"{n},5,{n % 7},2,{n % 2}\n" for n in range(40)))
    eject_kind("conv2d", "mine")
    add("n ../n.csv --features a,b,c,d --label kind --model mine")
    run = read_params()["runs"]["n-mine"]
    assert run["model"] == {"kind": "mine", "shape": [1, 2, 2]}
    assert read_params()["datasets"][run["dataset"]]["vocab"] == {"scaling": "shared"}


def test_a_hub_set(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTMILL_MIRROR", str(tmp_path / "mirror"))
    (tmp_path / "mirror/news").mkdir(parents=True)
    for split in ("train", "test"):
        rows = (json.dumps({"text": f"{split} {n}", "label": n % 2}) + "\n" for n in range(40))
        (tmp_path / f"mirror/news/{split}.jsonl").write_text("".join(rows))
    add("news hf://owner/news --text text --label label --test none")
    assert read_params()["sources"]["news"]["path"] == "owner/news"
    assert fetched("news")["test"]["carved"] and (project / "data/news/README.md").is_file()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_params_keep_every_byte(end):
    head = "sources:   # where\n    old: {kind:   xor}  # mine\n".replace("\n", end)
    tail = "\n# About runs\nruns: {}".replace("\n", end)
    added = f"    new:{end}      kind: xor{end}"
    assert with_entry(head + tail, "sources", "new", {"kind": "xor"}) == head + added + tail
    with pytest.raises(UserError, match="cannot add"):
        with_entry("sources: {old: {}}\n", "sources", "new", {"kind": "xor"})


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["a", "1e3", "null", "007", "no"]), st.text(st.sampled_from("a1 :#'\"-{[,é한\\"), max_size=8))
def test_any_name_and_column_survive_yaml(name, column):
    entry = {"text": column, "features": [column], "test": None}
    assert YAML(typ="safe").load(with_entry("sources: {}\n", "sources", name, entry)) == {"sources": {name: entry}}


def test_swapped_columns_are_refused(quick):
    with pytest.raises(UserError, match="swapped"):
        add("tickets ../t.csv --text team --label body")
    assert not read_params()["sources"]
