import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.sources.hub_server import commit_of, serving_hub
from tests.sources.stage import FETCH
from textmill.errors import UserError
from textmill.sources.copies import undisguised
from textmill.sources.rows import read_blocks
from textmill.workspace.params import read_entry

ROOT = Path(__file__).parents[2]
SET = {"kind": "hub", "path": "o/s", "text": "text", "label": "label"}
needs_mirror = pytest.mark.skipif(not os.environ.get("TEXTMILL_MIRROR"), reason="TEXTMILL_MIRROR is not set")


@pytest.fixture
def hub_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTMILL_MIRROR", str(tmp_path / "mirror"))
    (tmp_path / "mirror/s").mkdir(parents=True)
    return tmp_path / "mirror/s"


def test_hub_pairs_nested_and_checked(hub_folder, run_fetch):
    for split, rows in {"train": 40, "val": 3}.items():
        lines = (json.dumps({"translation": {"en": f"{split}  {n}", "de": f"Satz {n}"}}) + "\n" for n in range(rows))
        (hub_folder / f"{split}.jsonl").write_text("".join(lines))
    entry = {"kind": "hub", "path": "owner/set", "from": "en", "to": "de"}
    result = run_fetch(**entry)
    assert result.valid == [(f"val {n}", f"Satz {n}") for n in range(3)]
    assert [facts["carved"] for facts in result.splits.values()] == [False, False, True]
    assert run_fetch(**entry, expect={"valid": {"rows": 3, "digest": result.splits["valid"]["digest"]}}).valid
    with pytest.raises(UserError, match=r"expect\.train\.rows: expected 41, found 40"):
        run_fetch(**entry, expect={"train": {"rows": 41}})
    with pytest.raises(UserError, match="choose from train, validation"):
        run_fetch(**entry, test="final")


def test_hub_class_labels_become_names(hub_folder, run_fetch):
    import datasets

    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"]))
    for split, labels in {"train": [0, 1, -1] * 10, "test": [-1, -1]}.items():
        columns = {"text": [f"text {n}" for n in range(len(labels))], "label": labels}
        datasets.Dataset.from_dict(columns, features).to_parquet(hub_folder / f"{split}.parquet")
    entry = {"kind": "hub", "path": "owner/set", "text": "text", "label": "label"}
    with pytest.raises(UserError, match=r"test has no labels.*`test: null`"):
        run_fetch(**entry, test="test")
    result = run_fetch(**entry)
    assert {("text 0", "no"), ("text 1", "yes")} <= set(result.train + result.valid + result.test)
    assert result.splits["train"]["skipped"] == {"no label": 10}


def write_set(folder, splits):
    """A set whose card names its splits, which hold these labels."""
    files = [{"split": name, "path": f"{name}.jsonl"} for name in splits]
    card = {"configs": [{"config_name": "default", "data_files": files}]}
    (folder / "README.md").write_text(f"---\n{json.dumps(card)}\n---\n")
    for name, labels in splits.items():
        rows = ({"text": f"{name} {n}"} | ({} if label is ... else {"label": label}) for n, label in enumerate(labels))
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def origins(result):
    return [{text.split()[0] for text, _ in rows} for rows in (result.train, result.valid, result.test)]


@pytest.mark.parametrize(
    ("names", "entry", "expected"),
    [
        ("train_sft test_sft", {}, "train_sft train_sft test_sft"),
        ("training dev testing", {}, "training dev testing"),
        ("test", {}, "test test test"),
        ("full validation", {}, "full validation full"),
        ("train test_a test_b", {}, "train train train"),
        ("en de test", {"train": "de"}, "de de test"),
        ("train validation", {"test": "validation"}, "train train validation"),
    ],
)
def test_splits_of_any_name(hub_folder, run_fetch, names, entry, expected):
    write_set(hub_folder, {name: [0, 1] * 15 for name in names.split()})
    assert origins(run_fetch(**SET, **entry)) == [{name} for name in expected.split()]


def test_a_choice_of_splits_to_train_on_is_the_users(hub_folder, run_fetch):
    write_set(hub_folder, {"train_r1": [0, 1], "train_r2": [0, 1]})
    with pytest.raises(UserError, match=r"splits train_r1, train_r2; name the one to train on with --train"):
        run_fetch(**SET)


@pytest.mark.parametrize(("labels", "hidden"), [([0, 1], -1), ([-1, 1], -1), ([0, 1], None), ("ab", ""), ("ab", ...)])
def test_a_test_split_that_hides_its_labels_is_replaced(hub_folder, run_fetch, labels, hidden):
    write_set(hub_folder, {"train": list(labels) * 15, "validation": labels, "test": [hidden] * 5})
    result = run_fetch(**SET)
    assert origins(result) == [{"train"}, {"validation"}, {"train"}] and len(result.valid) == 2
    assert "'test' hides its labels" in result.splits["train"]["warnings"][0]


def test_a_test_file_with_no_column_of_labels_is_replaced(hub_folder, run_fetch):
    (hub_folder / "train.csv").write_text("text,label\n" + "".join(f"train {n},{n % 2}\n" for n in range(30)))
    (hub_folder / "test.csv").write_text("id,text\n1,test 1\n")
    assert origins(run_fetch(**SET)) == [{"train"}] * 3


def test_a_hub_sets_mapping_of_labels_is_one_cell(hub_folder, run_fetch):
    write_set(hub_folder, {"train": [{"a": 1.0, "b": 0.0}, {"a": 1.0, "b": 1.0}] * 15})
    result = run_fetch(kind="hub", path="o/s", text="text", labels="label")
    assert {("train 0", "a"), ("train 1", "a,b")} < {*result.train, *result.valid, *result.test}


def test_minus_one_is_no_class_unless_train_has_it(hub_folder, run_fetch):
    write_set(hub_folder, {"train": [0, 1] * 15, "test": [0, -1, 1, -1]})
    result = run_fetch(**SET)
    assert (result.test, result.splits["test"]["skipped"]) == ([("test 0", "0"), ("test 2", "1")], {"no label": 2})


def test_hub_csv_cells_stay_as_typed(hub_folder, run_fetch):
    (hub_folder / "train.csv").write_text("text,label\nNA,01,\n007,1,\n")
    assert run_fetch(kind="hub", path="o/s", text="text", label="label").train == [("NA", "01"), ("007", "1")]


def test_hub_csv_text_stays_as_typed_where_the_card_gives_types(hub_folder, run_fetch):
    label = {"name": "label", "dtype": {"class_label": {"names": ["no", "yes"]}}}
    card = {"dataset_info": {"features": [{"name": "text", "dtype": "string"}, label]}}
    (hub_folder / "README.md").write_text(f"---\n{json.dumps(card)}\n---\n")
    (hub_folder / "train.csv").write_text("text,label\n007,0\n1.50,1\n")
    assert run_fetch(kind="hub", path="o/s", text="text", label="label").train == [("007", "no"), ("1.50", "yes")]


def test_a_hub_sets_lists_of_classes_get_their_names(hub_folder, run_fetch):
    label = {"name": "label", "sequence": {"class_label": {"names": ["no", "yes"]}}}
    card = {"dataset_info": {"features": [{"name": "text", "dtype": "string"}, label]}}
    (hub_folder / "README.md").write_text(f"---\n{json.dumps(card)}\n---\n")
    entry, rows = {"kind": "hub", "path": "o/s", "text": "text", "label": "label"}, {"a": [1], "b": [], "c": [0]}
    lines = "".join(json.dumps({"text": text, "label": labels}) + "\n" for text, labels in rows.items())
    (hub_folder / "train.jsonl").write_text(lines)
    assert run_fetch(**entry).train == [("a", "yes"), ("c", "no")]
    (hub_folder / "train.jsonl").write_text(lines + '{"text": "d", "label": [0, 1]}\n')
    with pytest.raises(UserError, match=r'row 4 has several labels.*"no", "yes".*--labels'):
        run_fetch(**entry)


def fetch_stage(folder, env, **entry):
    """In a process of its own, since `datasets` reads the hub's address when it is imported."""
    source = {"kind": "hub", "folder": ".", "path": "o/s", "text": "text", "label": "label", **entry}
    (folder / "params.yaml").write_text(json.dumps({"sources": {"s": source}, "datasets": {}, "runs": {}}))
    own_hub = {"HF_HOME": str(folder / "hf"), "HF_HUB_CACHE": str(folder / "hf/hub"), "HF_HUB_OFFLINE": "0"}
    env = {"PYTHONPATH": str(ROOT / "src"), **own_hub, **env}
    return subprocess.run(FETCH, cwd=folder, env=env, capture_output=True, text=True)


def test_a_hub_that_is_down_is_one_message(tmp_path, server):
    server.stop()
    done = fetch_stage(tmp_path, {"HF_ENDPOINT": server.url})
    assert done.returncode and "connection was refused" in done.stderr and "Traceback" not in done.stderr
    assert not list((tmp_path / "artifacts/sources").iterdir())


@pytest.fixture
def hub():
    configs = [
        {"config_name": "a", "data_files": "a.csv", "default": True},
        {"config_name": "b", "data_files": "b.csv"},
    ]

    def files(version):
        rows = {f"{name}.csv": f"text,label\n{name} {version},01\nNA,1\n" for name in "ab"}
        return {"README.md": f"---\n{json.dumps({'configs': configs})}\n---\n", **rows}

    with serving_hub({"main": files("new"), "v1": files("old")}) as served:
        yield served


@pytest.mark.parametrize(
    ("entry", "text"),
    [({}, "a new"), ({"config": "b", "revision": "v1"}, "b old"), ({"revision": commit_of("v1")}, "a old")],
)
def test_a_hub_sets_config_and_revision_choose_its_rows(tmp_path, hub, entry, text):
    env, elsewhere = hub
    years = dict.fromkeys(["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"], str(10**9))
    done = fetch_stage(tmp_path, env | years | {"PYTHONPROFILEIMPORTTIME": "1"}, valid="train", test="train", **entry)
    assert done.returncode == 0, done.stderr
    (block,) = read_blocks(tmp_path / "artifacts/sources/s/train.parquet", ["input", "target"])
    assert block == {"input": [text, "NA"], "target": ["01", "1"]}
    assert not elsewhere
    imported = set(done.stderr.split())
    assert "datasets" in imported and "torch" not in imported


@pytest.mark.parametrize(
    ("status", "code", "message", "pauses"),
    [
        (401, "RepoNotFound", "the hub has no set o/s. Correct its name or, if it is private", 0),
        (403, "GatedRepo", "is gated. Accept its terms", 0),
        (404, "RevisionNotFound", "has no revision 'v9'", 0),
        (503, "", "503 Service Unavailable. Try again later", 3),
        (429, "", "429 Too Many Requests", 3),
    ],
)
def test_the_hubs_refusal_is_named(monkeypatch, server, run_fetch, status, code, message, pauses):
    monkeypatch.setattr("datasets.config.HF_ENDPOINT", server.url)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
    for module in "datasets.config", "huggingface_hub.constants":
        monkeypatch.setattr(f"{module}.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    server.pages["/api/datasets/o/s/revision/v9"] = [(status, b"", {"X-Error-Code": code})]
    with pytest.raises(UserError, match=message) as caught:
        run_fetch(**SET, revision="v9")
    assert len(server.pauses) == pauses and "network" not in str(caught.value)


def test_a_missing_config_is_named_with_the_choices(hub_folder, run_fetch):
    card = {"configs": [{"config_name": name, "data_files": f"{name}.csv"} for name in ("en", "de")]}
    (hub_folder / "README.md").write_text(f"---\n{json.dumps(card)}\n---\n")
    for name in "en", "de":
        (hub_folder / f"{name}.csv").write_text(f"text,label\n{name},x\n")
    for entry, lack in ({}, "has several configs"), ({"config": "fr"}, "has no config 'fr'"):
        with pytest.raises(UserError, match=rf"{lack}; choose with --config .* from en, de$"):
            run_fetch(**SET, **entry)
    assert run_fetch(**SET, config="de").train == [("de", "x")]


def test_a_set_is_read_once_the_hub_recovers_and_a_script_is_never_run(tmp_path):
    rows = {"train.csv": "text,label\na,x\nb,y\n"}
    with serving_hub({"main": rows, "old": {"s.py": "raise SystemExit(7)"}}, failures=1) as (env, _):
        done = fetch_stage(tmp_path, env)
        assert done.returncode == 0 and "503 Service Unavailable. Trying again" in done.stderr
        assert "is made by a script" in fetch_stage(tmp_path, env, revision="old").stderr


@needs_mirror
def test_the_shipped_sets(run_fetch):
    multi30k, nsmc = (run_fetch(n, **read_entry("sources", n, ROOT / "params.yaml")) for n in ("multi30k", "nsmc"))
    assert list(map(len, (multi30k.train, multi30k.valid, multi30k.test))) == [29_000, 1014, 1000]
    assert (len(nsmc.train) + len(nsmc.valid), len(nsmc.test)) == (149_995, 50_000)
    assert all(len(undisguised([text])[0]) <= 40 for text in {text for text, _ in nsmc.train} & dict(nsmc.valid).keys())
