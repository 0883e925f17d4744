"""`textmill predict` on the formats that are more than lines or a plain table, with stored models."""

import json
import zipfile

import pytest
from typer.testing import CliRunner

from tests.training.store_bundles import STORED
from textmill.cli.main import app

TRANSLATOR, CLASSIFIER = STORED / "format-2/transformer", STORED / "format-2/ngram"


@pytest.fixture
def predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, stdin=None: CliRunner().invoke(app, ["predict", *map(str, arguments)], stdin)


def test_a_po_file_gets_what_its_lines_would_and_is_never_overwritten(tmp_path, predict):
    (tmp_path / "t.po").write_text(original := 'msgid "red dog runs."\nmsgstr ""\n')
    translation = predict(TRANSLATOR, stdin="red dog runs.").stdout.strip()
    assert predict(TRANSLATOR, "t.po", "-o", "new.po").exit_code == 0
    expected = f'#, fuzzy\nmsgid "red dog runs."\nmsgstr "{translation}"\n'
    assert (tmp_path / "new.po").read_text(encoding="utf-8") == expected
    assert "exists" in predict(TRANSLATOR, "t.po", "-o", "t.po").output
    assert "only a translator" in predict(CLASSIFIER, "t.po", "-o", "other.po").output
    assert (tmp_path / "t.po").read_text() == original and not list(tmp_path.glob("*other*"))


def test_a_locale_file_is_filled_from_another(tmp_path, predict):
    (tmp_path / "source.json").write_text('{"a": "red dog runs.", "b": "old cat runs."}')
    (tmp_path / "target.json").write_text('{"b": "kept"}')
    translation = predict(TRANSLATOR, stdin="red dog runs.").stdout.strip()
    assert json.loads(predict(TRANSLATOR, "source.json", "target.json").stdout) == {"a": translation, "b": "kept"}


def test_a_json_list_keeps_its_objects(tmp_path, predict):
    records = [{"text": "one", "n": 1.5, "more": {"tags": [1]}}, {"text": "two"}]
    (tmp_path / "t.json").write_text(json.dumps(records))
    labels = predict(CLASSIFIER, stdin="one\ntwo").stdout.splitlines()
    found = json.loads(predict(CLASSIFIER, "t.json", "--text", "text").stdout)
    assert all(record.pop("score") for record in found)
    assert found == [record | {"predicted": label} for record, label in zip(records, labels, strict=True)]


def test_the_model_sees_neither_a_fasttext_label_nor_a_cells_quotes(tmp_path, predict):
    (tmp_path / "t.txt").write_text("__label__x it's, late\n")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "text,id\n'it''s, late',1\n")
    expected = json.loads(predict(CLASSIFIER, "--json", stdin="it's, late").stdout)["score"]
    for arguments in ["t.txt"], ["t.zip", "--text", "text", "--quote", "'"]:
        found = json.loads(predict(CLASSIFIER, *arguments, "--json").stdout)
        assert (found["text"], found["score"]) == ("it's, late", expected)
