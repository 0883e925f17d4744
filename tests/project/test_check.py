import copy
import json
import subprocess
import sys
from pathlib import Path

import pytest

from textmill.errors import UserError
from textmill.pipeline.check import check_params
from textmill.workspace.params import read_params

ROOT = Path(__file__).parents[2]
RUN = {"dataset": "letters", "model": {"kind": "ngram"}, "train": {"lr": "auto", "seed": 1}, "evaluate": {}}
PARAMS = {
    "sources": {"notes": {"kind": "files", "folder": "data/notes", "train": "rows.csv", "text": "a", "label": "b"}},
    "datasets": {"letters": {"source": "notes", "tokenize": {"kind": "characters"}, "vocab": {}}},
    "runs": {"r": RUN},
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/notes").mkdir(parents=True)
    Path("data/notes/rows.csv").touch()

    def with_values(values):
        params = copy.deepcopy(PARAMS)
        for key, value in values.items():
            *path, last = key.split(".")
            group = params
            for part in path:
                group = group[part]
            group[last] = value
        Path("params.yaml").write_text(json.dumps(params))

    return with_values


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("sources.notes.kind", "file", "Did you mean 'files'"),
        ("sources.notes.lable", "b", "Did you mean 'label'"),
        ("sources.notes.folder", "data/note", "Did you mean 'data/notes'"),
        ("sources.notes.train", "row.csv", "Did you mean 'rows.csv'"),
        ("datasets.letters.source", "note", "Did you mean 'notes'"),
        ("datasets.letters.tokenize.kind", "charcters", "Did you mean 'characters'"),
        ("datasets.letters.tokenize.kind", "numbers", "the source holds labelled text"),
        ("datasets.letters.tokenize.kind", "words", "ngram reads characters, but this holds words"),
        ("datasets.letters.vocab.lowercas", True, "Did you mean 'lowercase'"),
        ("datasets.letters.vocab.vectors", "glove.txt", "only a classifier's words"),
        ("runs.r.dataset", "leters", "Did you mean 'letters'"),
        ("runs.r.trian", {}, "Did you mean 'train'"),
        ("runs.r.code", "src/textmill/classification/ngram", "textmill upgrade"),
        ("runs.r.model", {}, "'kind' is required"),
        ("runs.r.model.kind", "ngarm", "Did you mean 'ngram'"),
        ("runs.r.model.kind", "gru", "gru does not take labelled text; choose from encoder, char-mlp, ngram"),
        ("runs.r.model.bays", 1, "Did you mean 'bayes'"),
        ("runs.r.train.epoch", 1, "Did you mean 'epochs'"),
        ("runs.r.train.lr", -1, "greater than 0"),
        ("runs.r.train.processes", 2, "trains in one process"),
        ("runs.r.evaluate.treshold", 0.5, "Did you mean 'threshold'"),
        ("runs.r.evaluate.split", "vaild", "Did you mean 'valid'"),
        ("runs.r.evaluate.spilt", "valid", "Did you mean 'split'"),
        ("runs.letters", RUN, "a dataset has this name"),
    ],
)
def test_a_mistake_is_named_once(write, key, value, message):
    write({key: value})
    with pytest.raises(UserError, match=message) as caught:
        check_params()
    assert "\n" not in str(caught.value)


def test_runs_with_no_settings_of_their_kind_are_checked_without_torch(write):
    write({})
    script = "import sys; sys.modules['torch'] = None; from textmill.pipeline.check import *; print(check_params())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'r': 'ngram'}\n"


def test_the_shipped_params_are_in_order(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert check_params().keys() == read_params()["runs"].keys()
