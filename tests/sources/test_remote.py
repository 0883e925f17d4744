import hashlib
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
BODY = b"text,label\n" + b"".join(b"text %d,%d\n" % (n, n % 2) for n in range(40))
needs_mirror = pytest.mark.skipif(not os.environ.get("TEXTMILL_MIRROR"), reason="TEXTMILL_MIRROR is not set")


@pytest.fixture
def entry(server):
    remote = {"url": f"{server.url}/rows.csv?raw=1", "sha256": hashlib.sha256(BODY).hexdigest()}
    return {"train": remote, "text": "text", "label": "label"}


def test_a_download_a_mirror_and_a_local_copy_give_the_same(tmp_path, monkeypatch, server, entry, run_fetch):
    server.pages["/rows.csv?raw=1"] = BODY, len(BODY)
    downloaded = run_fetch(**entry)
    assert set(downloaded.files) == {"train.parquet", "valid.parquet", "test.parquet", "schema.json", "summary.json"}
    monkeypatch.setenv("TEXTMILL_MIRROR", str(tmp_path / "mirror"))
    with pytest.raises(UserError, match="the mirror has no"):
        run_fetch(**entry)
    (tmp_path / "mirror/s").mkdir(parents=True)
    (tmp_path / "mirror/s/rows.csv").write_bytes(BODY)
    assert run_fetch(**entry).files == downloaded.files
    (tmp_path / "mirror/s/rows.csv").write_bytes(BODY + b"more,1\n")
    with pytest.raises(UserError, match="holds other bytes"):
        run_fetch(**entry)
    (tmp_path / "rows.csv").write_bytes(BODY)
    assert run_fetch(**entry).files == downloaded.files


@pytest.mark.parametrize(
    ("page", "message"),
    [((BODY[:50], len(BODY)), "cut off"), ((BODY[:50], 50), "checksum"), (None, "Not Found"), ("down", "refused")],
)
def test_a_failed_download_leaves_nothing(tmp_path, server, entry, run_fetch, page, message):
    if page == "down":
        server.stop()
    elif page:
        server.pages["/rows.csv?raw=1"] = page
    with pytest.raises(UserError, match=message) as caught:
        run_fetch(**entry)
    assert message == "checksum" or ("TEXTMILL_MIRROR" in str(caught.value) and "make demo" in str(caught.value))
    assert not list((tmp_path / "out").iterdir())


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
        run_fetch(**entry)
    result = run_fetch(**entry, test=None)
    assert {("text 0", "no"), ("text 1", "yes")} <= set(result.train + result.valid + result.test)
    assert result.splits["train"]["skipped"] == {"no label": 10}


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
    assert done.returncode and "TEXTMILL_MIRROR" in done.stderr and "Traceback" not in done.stderr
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
    done = fetch_stage(tmp_path, env | {"PYTHONPROFILEIMPORTTIME": "1"}, valid="train", test="train", **entry)
    assert done.returncode == 0, done.stderr
    (block,) = read_blocks(tmp_path / "artifacts/sources/s/train.parquet", ["input", "target"])
    assert block == {"input": [text, "NA"], "target": ["01", "1"]}
    assert not elsewhere
    imported = set(done.stderr.split())
    assert "datasets" in imported and "torch" not in imported


@pytest.mark.parametrize(("entry", "said"), [({"config": "c"}, "['a', 'b']"), ({"revision": "v9"}, "v9")])
def test_an_unknown_config_or_revision_is_one_message(tmp_path, hub, entry, said):
    done = fetch_stage(tmp_path, hub[0], **entry)
    assert done.returncode and said in done.stderr and "Traceback" not in done.stderr


@needs_mirror
def test_the_shipped_sets(run_fetch):
    multi30k, nsmc = (run_fetch(n, **read_entry("sources", n, ROOT / "params.yaml")) for n in ("multi30k", "nsmc"))
    assert list(map(len, (multi30k.train, multi30k.valid, multi30k.test))) == [29_000, 1014, 1000]
    assert (len(nsmc.train) + len(nsmc.valid), len(nsmc.test)) == (149_995, 50_000)
    assert all(len(undisguised([text])[0]) <= 40 for text in {text for text, _ in nsmc.train} & dict(nsmc.valid).keys())
