import shutil
from pathlib import Path

import pytest

from tests.pretrained.hub import commit_of, files_of
from tests.pretrained.tiny import save_encoder, write_tables
from tests.project.test_add import add, snapshot
from textmill.errors import UserError
from textmill.pipeline.check import check_params
from textmill.pretrained.usual import ENGLISH, MULTILINGUAL, usual_encoder
from textmill.project import adding, offer
from textmill.project.create import create_project
from textmill.workspace.params import read_params

TICKETS, PAIRS = "t ../t.csv --text text --label label", "p ../p.csv --from en --to de"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    create_project(root := tmp_path_factory.mktemp("template"))
    return root


@pytest.fixture(autouse=True)
def project(template, tmp_path, monkeypatch):
    write_tables(tmp_path)
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "project"))
    monkeypatch.setattr(adding, "dvc", lambda *arguments: None)


def tokenize_of(run):
    return read_params()["datasets"][read_params()["runs"][run]["dataset"]]["tokenize"]


def test_text_labels_get_ngram_and_a_pinned_encoder(hub):
    hub.models[ENGLISH] = hub.models["o/m"]
    said = add(TICKETS)
    assert f"Downloading {ENGLISH} (0 MB)" in said and "should take under a minute" in said
    assert "dvc repro evaluate@t-ngram evaluate@t-encoder" in said and "model.safetensors" in hub.downloaded
    assert tokenize_of("t-encoder")["revision"] == commit_of(hub.models[ENGLISH]["main"])
    assert check_params() == {"t-ngram": "ngram", "t-encoder": "encoder"}


def test_pairs_get_the_opus_model_of_their_languages(hub, translators):
    hub.models["Helsinki-NLP/opus-mt-en-de"] = {"main": files_of(translators["marian"])}
    add(PAIRS)
    assert check_params() == {"p-transformer": "transformer", "p-seq2seq": "seq2seq"}
    assert tokenize_of("p-seq2seq")["pretrained"] == "Helsinki-NLP/opus-mt-en-de"


def test_a_slow_training_is_left_to_the_command_that_is_printed(hub, monkeypatch):
    hub.models[ENGLISH] = hub.models["o/m"]
    monkeypatch.setattr(offer, "_operations_a_second", lambda: 1e5)
    said = add(TICKETS)
    assert "t-encoder is left out: tuning" in said and "textmill add t --model encoder" in said
    assert list(read_params()["runs"]) == ["t-ngram"] and hub.downloaded == ["config.json"]
    add("t --model encoder")
    assert list(read_params()["runs"]) == ["t-ngram", "t-encoder"]


def test_a_model_that_cannot_be_had_is_left_out_and_no_other_takes_its_place(hub):
    assert "there is no model Helsinki-NLP/opus-mt-en-de" in add(PAIRS)
    hub.unplug()
    assert "the hub cannot be reached" in add(TICKETS)
    assert list(read_params()["runs"]) == ["p-transformer", "t-ngram"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model encoder", f"there is no model {ENGLISH}"),
        ("--pretrained o/none", "there is no model o/none"),
        ("--pretrained ./none", "there is no folder ./none"),
        ("--model ngram --pretrained o/m", "--pretrained: ngram starts from no pretrained model"),
        ("--model seq2seq", "seq2seq does not take labelled text"),
    ],
)
def test_a_model_that_was_asked_for_and_cannot_be_had_changes_nothing(hub, options, message):
    before = snapshot(Path())
    with pytest.raises(UserError, match=message):
        add(f"{TICKETS} {options}")
    assert snapshot(Path()) == before


def test_a_folder_is_copied_once_and_each_model_gets_its_own_run(bert, tmp_path):
    add(f"{TICKETS} --model encoder --pretrained {bert}")
    add(f"{TICKETS.replace('t ', 'u ', 1)} --model encoder --pretrained {bert}")
    add(f"t --model encoder --pretrained {save_encoder(tmp_path / bert.name, seed=1)}")
    first, same, other = (tokenize_of(run)["pretrained"] for run in check_params())
    assert list(check_params()) == ["t-encoder", "u-encoder", "t-encoder-tiny-bert"]
    assert first == same == "data/pretrained/tiny-bert" != other and files_of(Path(first)) == files_of(bert)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data/pretrained/tiny-bert", "../tiny-bert", "move ../tiny-bert into data/pretrained"),
        ("data/pretrained/tiny-bert", "data/pretrained/other", "there is no data/pretrained/other"),
        ("vocab: {}", "vocab: {lowercase: true}", "brings its own vocabulary"),
        ("kind: pretrained", "kind: words", "only the kind pretrained takes this"),
        ("kind: encoder", "kind: ngram", "ngram reads characters, but this holds pretrained"),
    ],
)
def test_a_mistake_in_its_entries_stops_the_check(bert, old, new, message):
    add(f"{TICKETS} --model encoder --pretrained {bert}")
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        check_params()


@pytest.mark.parametrize(
    ("texts", "model"),
    [
        (
            ["I was charged twice for the same order last week", "Where is my parcel?", "café closed"] * 9
            + ["x" * 900],
            ENGLISH,
        ),
        (["cancel my card", "what is the fee", "lost pin"], ENGLISH),
        (["Ich warte seit zwei Wochen auf das Paket und will mein Geld"], MULTILINGUAL),
        (["Het pakket is niet aangekomen en ik wil mijn geld terug"], MULTILINGUAL),
        (["saya belum menerima paket yang saya pesan minggu lalu"], MULTILINGUAL),
        (["영화가 정말 재미있다", "the best of the year"], MULTILINGUAL),
        (["I was charged twice for the same order", "me han cobrado dos veces por el mismo pedido"], MULTILINGUAL),
    ],
)
def test_only_english_text_gets_the_english_encoder(texts, model):
    assert usual_encoder(texts) == model
