import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.stage import FETCH
from textmill.errors import UserError
from textmill.sources.carve import carve, held_out_rows
from textmill.sources.copies import text_key

ROOT = Path(__file__).parents[2]
ENTRY = {"train": "t.csv", "text": "text", "label": "label"}


def save(path, rows):
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))


@pytest.fixture
def rows(tmp_path):
    rows = [(f"text {n}", "rare" if n < 100 else "common") for n in range(1000)] + [("alone", "single")]
    save(tmp_path / "t.csv", rows)
    return rows


def test_carving_is_stratified_ordered_and_seeded(run_fetch, rows):
    result = run_fetch(**ENTRY, valid_size=0.2, test_size=100)
    assert Counter(label for _, label in result.valid) == {"common": 180, "rare": 20}
    assert Counter(label for _, label in result.test) == {"common": 90, "rare": 10}
    assert sorted(result.train + result.valid + result.test) == sorted(rows)
    assert all(split == sorted(split, key=rows.index) for split in (result.train, result.valid, result.test))
    assert result.files == run_fetch(**ENTRY, valid_size=0.2, test_size=100).files
    assert result.test == run_fetch(**ENTRY, valid_size=50, test_size=100).test
    assert result.test != run_fetch(**ENTRY, valid_size=0.2, test_size=100, seed=2).test


def test_copies_stay_together_whatever_their_case(tmp_path, run_fetch):
    save(tmp_path / "t.csv", [(f"{word} {n}", n % 2) for word in ("text", "TEXT", " Text ") for n in range(100)])
    result = run_fetch(**ENTRY)
    texts = [{text.lower() for text, _ in split} for split in (result.train, result.valid, result.test)]
    assert all(texts) and sum(map(len, texts)) == 100


def test_heavily_repeated_texts_still_fill_every_split(tmp_path, run_fetch):
    save(tmp_path / "t.csv", [(f"text {n}", n % 2) for n in range(6)] * 50)
    result = run_fetch(**ENTRY)
    assert result.valid and result.test and {label for _, label in result.train} == {"0", "1"}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 5)), min_size=1, max_size=80), st.integers(1, 40))
def test_no_copy_is_split_and_no_class_or_common_text_leaves_train(rows, size):
    keys = np.frombuffer(b"".join(text_key(str(text), 1) for text, _ in rows), "<u8")
    classes = np.array([label for _, label in rows])
    common = np.array([text < 8 for text, _ in rows])
    owner = carve(keys, classes, common, {"valid": size, "test": size}, 1)
    assert len(set(zip(keys[~common], owner[~common], strict=True))) == len(set(keys[~common]))
    assert {key for key, count in Counter(keys[common]).items() if count > 2} <= set(keys[owner == 0])
    assert set(classes[owner == 0]) == set(classes)


def test_default_sizes_suit_small_and_large_sets():
    assert [held_out_rows("valid", None, rows) for rows in (200, 150_000, 1_000_000)] == [30, 3098, 5000]
    assert [held_out_rows("test", None, rows) for rows in (200, 1_000_000)] == [30, 16_000]


@pytest.mark.parametrize(
    ("changed", "fixed"), [("test", ["train.parquet", "valid.parquet"]), ("valid", ["train.parquet", "test.parquet"])]
)
def test_a_held_out_file_changes_nothing_else(tmp_path, run_fetch, rows, changed, fixed):
    results = []
    for held_out in (rows[:50], [("new text", "new class"), ("other text", "rare")]):
        save(tmp_path / "held.csv", held_out)
        results.append(run_fetch(**ENTRY, **{changed: "held.csv"}))
        assert getattr(results[-1], changed) == held_out
    assert all(results[0].files[name] == results[1].files[name] for name in [*fixed, "schema.json"])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "csv"}, "sources.s.kind.*choose from files, hub"),
        ({"lable": "x"}, "sources.s.lable: unknown key.*label"),
        ({"to": "x"}, "name the columns as `text`"),
        ({"label": "Text"}, "differ"),
        ({"valid_size": 1.5}, "valid_size: must be a share"),
        ({"valid_size": 0.6, "test_size": 0.5}, "leaves none"),
        ({"test": "t.csv", "test_size": 0.5}, "brings its own test"),
        ({"train": "../t.csv"}, "inside `folder`"),
        ({"train": "gone.csv"}, "no file .*gone.csv"),
        ({"train": {"url": "http://127.0.0.1/t.csv"}}, "sha256: is required"),
        ({"encoding": "klingon"}, "encoding: 'klingon' is unknown"),
    ],
)
def test_a_mistake_names_its_key(run_fetch, rows, entry, message):
    with pytest.raises(UserError, match=message):
        run_fetch(**{**ENTRY, **entry})


def test_generated_sources(run_fetch):
    xor = run_fetch(kind="xor")
    assert xor.test == [("0,0", "0"), ("0,1", "1"), ("1,0", "1"), ("1,1", "0")]
    assert not set(xor.test) & set(xor.train)
    train = run_fetch(kind="gaussians").train
    for label, center in (("0", [3, 3]), ("1", [3, -2])):
        points = np.array([text.split(",") for text, target in train if target == label], float)
        assert np.allclose(points.mean(0), center, atol=0.1) and np.allclose(points.std(0), 1, atol=0.1)
    digits = run_fetch(kind="digits")
    assert len(digits.train + digits.valid + digits.test) == 1797
    assert len(json.loads(digits.files["schema.json"])["inputs"]) == len(digits.train[0][0].split(",")) == 64


def test_the_stage_reports_skipped_rows_and_imports_nothing_heavy(tmp_path, rows):
    save(tmp_path / "t.csv", [*rows, ("unlabelled", "")])
    params = {"sources": {"s": {"kind": "files", "folder": ".", **ENTRY}}, "datasets": {}, "runs": {}}
    (tmp_path / "params.yaml").write_text(json.dumps(params))
    env = {"PYTHONPATH": str(ROOT / "src"), "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(FETCH, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "1 row skipped for having no label" in done.stdout and "classes with one row: 'single'" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pyarrow" in imported and not imported & {"torch", "pandas", "datasets", "sklearn", "openpyxl"}


@pytest.mark.parametrize(("sample", "file"), [("sample-pairs", "pairs.tsv"), ("sample-reviews", "reviews.csv")])
def test_a_sample_is_what_its_script_writes(tmp_path, sample, file):
    (tmp_path / "generate.py").write_bytes((ROOT / "data" / sample / "generate.py").read_bytes())
    subprocess.run([sys.executable, tmp_path / "generate.py"], check=True)
    assert (tmp_path / file).read_bytes() == (ROOT / "data" / sample / file).read_bytes()
