from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.evaluation.projects import add_run, change, pairs
from tests.toys import GRU, dataset, number_pairs, planned
from textmill.config import parse
from textmill.errors import UserError
from textmill.pipeline.check import check_params
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.kinds import BUILT_IN
from textmill.runtime.labelling import LabelSettings
from textmill.runtime.searching import TranslationSettings
from textmill.serving.modules import model_class
from textmill.sources.fetch import KINDS
from textmill.tasks.settings import parse_training
from textmill.workspace.params import read_entry, read_params

PAIRS = dataset(*number_pairs(30))
MODELS = list(map(model_class, BUILT_IN))
CONFIGS = [TokenizeConfig, VocabConfig, LabelSettings, TranslationSettings, *KINDS.values()]
CONFIGS += [group for model in MODELS for group in (model.Config, model.Training)]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3) | st.integers(), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("model", "train", "message"),
    [
        (GRU | {"attention": "luong"}, {}, r"run\.model\.attention: .*'dot', 'general', 'additive' or 'none'"),
        (GRU | {"decoder": 5}, {}, r"run\.model\.attention: dot needs"),
        ({"kind": "transformer", "width": 30}, {}, r"run\.model\.heads: must divide"),
        (GRU, {"learning_rate": "auto"}, r"run\.train\.learning_rate: unknown key; choose from lr, epochs"),
        (GRU, {"lr": -1}, r"run\.train\.lr: should be greater than 0"),
        (GRU, {"lr": float("nan")}, r"run\.train\.lr: should be a finite"),
        (GRU, {"epochs": 2.5}, r"run\.train\.epochs: should be a valid integer"),
        (GRU, {"epochs": True}, r"run\.train\.epochs: should be a number"),
        (GRU, [1], r"run\.train: must be a map"),
    ],
)
def test_a_mistake_names_its_key_and_the_choices(model, train, message):
    with pytest.raises(UserError, match=message):
        planned(model, train, *PAIRS)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("lstm", "'lstm' is unknown; choose from gru, transformer, "),
        ("mlp", "mlp does not take sentence pairs; choose from gru, transformer"),
    ],
)
def test_a_kind_that_is_unknown_or_for_another_task_is_refused(kind, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_run("r", "gru", pairs(30, 0), pairs(5, 1))
    change("r", "model", kind=kind)
    with pytest.raises(UserError, match=rf"runs\.r\.model\.kind: {message}"):
        check_params()


def test_a_rate_that_yaml_reads_as_a_string_is_a_number():
    assert planned(GRU, {"lr": "1e-06", "epochs": "auto"}, *PAIRS)[1].lr == 1e-6


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(CONFIGS), st.data())
def test_any_settings_are_valid_or_a_message(config, data):
    keys = st.sampled_from([field.alias or name for name, field in config.model_fields.items()]) | st.integers(0, 1)
    try:
        assert isinstance(parse(config, data.draw(st.dictionaries(keys, values, max_size=4) | values), "key"), config)
    except UserError as error:
        assert str(error).startswith("key")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.sampled_from([b"sources:", b"datasets: {}\n", b"runs:", b" {a: 1}", b"\n", b" [", b"\xff", b"\t", b"&x *y"])
    )
)
def test_any_file_is_params_or_a_message(tmp_path_factory, parts):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.yaml").write_bytes(b"".join(parts))
    with suppress(UserError):
        assert isinstance(read_entry("sources", "a", path), dict)


def test_the_shipped_runs_are_valid():
    for name in read_params()["runs"]:
        entry = read_entry("runs", name)
        kind = model_class(entry["model"]["kind"])
        parse(kind.Config, entry["model"], name)
        parse_training(kind.Training, entry["train"], name)
        assert {"lr", "epochs", "seed"} <= entry["train"].keys()
