from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textmill.training.kinds import code_path, model_files

from tests.toys import GRU, dataset, number_pairs
from textmill.config import parse
from textmill.errors import UserError
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.labelling import LabelSettings
from textmill.runtime.searching import TranslationSettings
from textmill.serving.modules import model_class
from textmill.sources.fetch import KINDS
from textmill.training.fit import set_up
from textmill.workspace.params import read_entry, read_params

PAIRS = dataset(*number_pairs(30))
MODELS = list(map(model_class, model_files()))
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
        ({"kind": "lstm"}, {}, r"run\.model\.kind: 'lstm' is unknown; choose from gru, transformer, char-mlp"),
        ({"kind": "mlp"}, {}, r"run\.model\.kind: the dataset is for translation; choose from gru, transformer$"),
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
        set_up(model, train, *PAIRS)


def test_a_rate_that_yaml_reads_as_a_string_is_a_number():
    assert set_up(GRU, {"lr": "1e-06", "epochs": "auto"}, *PAIRS)[1].lr == 1e-6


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
        assert entry["code"] == code_path(parse(kind.Config, entry["model"], name).kind)
        assert {"lr", "epochs", "seed"} <= parse(kind.Training, entry["train"], name).model_fields_set
