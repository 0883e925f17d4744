import gzip
from pathlib import Path

import numpy as np
import pytest
import spacy

from tests.classification.cases import codec_for, fit, predictor, rows
from textmill.errors import UserError
from textmill.files import write_json
from textmill.pipeline.numericalize import run_numericalize
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.serving.modules import load_model
from textmill.sources.rows import write_rows
from textmill.tasks.choice import task_of
from textmill.tasks.vectors import find_vectors
from textmill.training.saving import save_bundle
from textmill.workspace.layout import SPLITS, tokens_dir, vocab_dir

GLOVE = "Fizz 9 9 9\nfizz 1 2 3\n. . . 7 7 7\nJazz 0.5 -1e-1 0\n. 4 5 6\n좋다 0 0 1\n"
EXPECTED = {"fizz": [1, 2, 3], "jazz": [0.5, -0.1, 0], ".": [4, 5, 6], "좋다": [0, 0, 1]}
FILES = {
    "glove.txt": GLOVE.encode(),
    "word2vec.txt": b"7 3\n" + GLOVE.encode() + b"cut\xed\x95 1 1 1\n",
    "fasttext.vec": ("6 3\n" + GLOVE.replace("\n", " \n")).encode(),
    "windows.txt": ("6 3\n" + GLOVE + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "packed.vec.gz": gzip.compress(GLOVE.encode()),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/vectors").mkdir(parents=True)
    for name, content in FILES.items():
        Path("data/vectors", name).write_bytes(content)


def check(name):
    found = find_vectors(name, {*EXPECTED, "absent"})
    assert found.keys() == EXPECTED.keys()
    np.testing.assert_allclose([found[word] for word in EXPECTED], list(EXPECTED.values()), rtol=1e-6)


@pytest.mark.parametrize("name", [*FILES, "data/vectors/glove.txt"])
def test_text_formats(name):
    check(name)


def test_a_spacy_pipeline_as_a_folder_or_installed(monkeypatch):
    nlp = spacy.blank("xx")
    for word, vector in EXPECTED.items():
        nlp.vocab.set_vector(word.replace("jazz", "Jazz"), np.array(vector, np.float32))
    Path("data/vectors/xx_tiny").mkdir()
    nlp.to_disk("data/vectors/xx_tiny/xx_tiny-1.2")
    Path("data/vectors/xx_tiny-1.2.dist-info").mkdir()
    Path("data/vectors/xx_tiny-1.2.dist-info/METADATA").write_text("Name: xx_tiny\nVersion: 1.2\n")
    monkeypatch.syspath_prepend("data/vectors")
    for name in "xx_tiny", "xx_tiny/xx_tiny-1.2", "xx_tiny==1.2":
        check(name)
    with pytest.raises(UserError, match=r"1\.2 is installed, not 1\.3"):
        check("xx_tiny==1.3")
    spacy.blank("xx").to_disk("data/vectors/bare")
    with pytest.raises(UserError, match="no vectors"):
        check("bare")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("short.txt", b"a 1 2\nb 1 2\nfizz 1\n", "line 3 does not end in 2 numbers"),
        ("nan.txt", b"fizz nan 1\n", "line 1"),
        ("model.bin", b"2 2\nfizz \x00\x00\x80?\x00\x00\x00@\n", r"not a \.bin"),
        ("empty.txt", b"", "holds no vector"),
        ("cut.vec", b"900 2\nfizz 1 2\n", "announces 900"),
        ("cut.gz", FILES["packed.vec.gz"][:-12], "damaged"),
        ("other.txt", b"anders 1 2\n", "no word"),
        ("../outside.txt", GLOVE.encode(), "where DVC sees it"),
        ("en_core_web_md", None, "with its version"),
        ("xx_absent==1.0", None, "not installed"),
    ],
)
def test_bad_vectors_are_refused(name, content, message):
    if content is not None:
        Path("data/vectors", name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        check(name)


def test_coverage_is_reported():
    texts = {"train": ["fizz the the", "jazz once"], "valid": ["fizz fizz the unseen"], "test": ["the"]}
    codec = codec_for("words", texts["train"], ["a", "b"], vectors="glove.txt")
    assert codec.inputs.tokens[4:] == ["the", "fizz", "jazz"]
    codec.save(vocab_dir("set"))
    write_json(tokens_dir("set") / "summary.json", {"splits": {s: {"rows": 1, "skipped": {}} for s in SPLITS}})
    for split, inputs in texts.items():
        block = {"input_tokens": inputs, "target_tokens": ["a"] * len(inputs)}
        write_rows(tokens_dir("set") / f"{split}.parquet", list(block), [block])
    coverage = {"vocabulary": 0.666667, "train": 0.4, "valid": 0.5, "test": 0}
    assert run_numericalize("set")["vectors"] == {"name": "glove.txt", "width": 3, "coverage": coverage}


@pytest.mark.parametrize("freeze", [True, False])
def test_textcnn_starts_from_the_vectors_and_needs_them_no_more(freeze):
    data = rows("words", 60)
    model = fit({"kind": "textcnn", "filters": 4, "freeze": freeze}, "words", data, vocab={"vectors": "glove.txt"})
    vector = model.embedding.weight[model.codec.inputs.ids["fizz"]].detach().numpy()
    assert np.allclose(vector / vector[0], [1, 2, 3]) == freeze
    save_bundle(model, Path("model"))
    assert not Path("model/vectors.npy").exists()
    loaded = load_model(open_bundle(Path("model")))
    assert (predictor(loaded).probabilities(data[0]) == predictor(model).probabilities(data[0])).all()


@pytest.mark.parametrize(
    ("model", "vocab", "message"),
    [
        ({"freeze": True}, {}, "model.freeze"),
        ({"embedding": 5}, {"vectors": "glove.txt"}, "3 wide"),
    ],
)
def test_settings_at_odds_with_the_vectors(model, vocab, message):
    with pytest.raises(UserError, match=message):
        fit({"kind": "textcnn"} | model, "words", rows("words", 30), vocab=vocab)


@pytest.mark.parametrize(("task", "kind"), [("classification", "characters"), ("translation", "words")])
def test_only_a_classifiers_words_have_vectors(task, kind):
    check_dataset = task_of(Schema(task=task, inputs=("text",), target="target")).check_dataset
    with pytest.raises(UserError, match="only a classifier's words"):
        check_dataset(TokenizeConfig(kind=kind), VocabConfig(vectors="glove.txt"), "dataset")
