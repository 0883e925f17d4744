import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from tests.toys import GRU, TRANSFORMER, dataset, number_pairs, trained
from textmill.errors import UserError
from textmill.files import read_json, write_json
from textmill.models.base import hardware
from textmill.models.base.model import learning_rate
from textmill.runtime.batching import shuffled_batches
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.ragged import Examples
from textmill.tasks.settings import TrainConfig
from textmill.training.checkpoint import Checkpoints
from textmill.training.saving import save_bundle

SOURCES, TARGETS = number_pairs(60)
PAIRS = dataset(SOURCES, TARGETS)
LABELLED = dataset(SOURCES, [str("one" in text) for text in SOURCES], "characters", "classification")
SHORT = {"epochs": 3, "batch_size": 12}
CASES = {
    "gru": (GRU | {"dropout": 0.2}, PAIRS, {"teacher_forcing": 0.9, "teacher_forcing_end": 0.2}),
    "transformer": (TRANSFORMER | {"dropout": 0.2}, PAIRS, {"rdrop": 0.5, "precision": "auto"}),
    "char-mlp": ({"kind": "char-mlp"}, LABELLED, {"optimizer": "sgd", "patience": 1}),
    "textcnn": ({"kind": "textcnn", "filters": 4, "embedding": 4}, LABELLED, {"optimizer": "adagrad"}),
    "ngram": ({"kind": "ngram"}, LABELLED, {}),
}


class Dying(Checkpoints):
    """Saves after every step, and dies after `steps` of them."""

    def __init__(self, path, key, steps):
        super().__init__(path, key, 0)
        self.steps = steps

    def save(self, position, groups):
        super().save(position, groups)
        if position.step == self.steps:
            raise KeyboardInterrupt


def weights(case, checkpoints=None, **train):
    model, data, own = CASES[case]
    return trained(model, *data, checkpoints=checkpoints, **SHORT | own | train).state_dict()


def interrupt(case, path, key, steps):
    with pytest.raises(KeyboardInterrupt):
        weights(case, Dying(path, key, steps))


@pytest.mark.parametrize("case", CASES)
def test_resuming_gives_the_same_weights(case, tmp_path, capsys):
    for steps in 2, 5, 8:
        interrupt(case, tmp_path / "state", "key", steps)
    assert_close(weights(case, Checkpoints(tmp_path / "state", "key", 99)), weights(case), rtol=0, atol=0)
    assert "Resuming from step 8" in capsys.readouterr().err


def test_halved_batches_resume_to_the_same_weights(tmp_path, capsys, monkeypatch, two_threads):
    monkeypatch.setattr("textmill.training.steppers._WORTH_HALVING", 0)
    test_resuming_gives_the_same_weights("transformer", tmp_path, capsys)


@pytest.mark.parametrize("fault", ["other key", "cut", "flipped"])
def test_a_foreign_or_damaged_checkpoint_is_not_used(fault, tmp_path, capsys):
    interrupt("gru", path := tmp_path / "state", fault, 4)
    saved = path.read_bytes()
    flipped = saved[:-99] + bytes([saved[-99] ^ 1]) + saved[-98:]
    path.write_bytes({"cut": saved[:500], "flipped": flipped}.get(fault, saved))
    key = "key" if fault == "other key" else fault
    assert_close(weights("gru", Checkpoints(path, key, 99), lr=0.001), weights("gru", lr=0.001), rtol=0, atol=0)
    assert ("is damaged" in capsys.readouterr().err) == (fault != "other key")


def test_another_seed_gives_other_weights():
    assert not torch.equal(weights("gru")["target_table"], weights("gru", seed=2)["target_table"])


def test_it_stops_early_and_keeps_the_best_epoch():
    codec, train = PAIRS
    mismatched, errors = Examples(train.inputs, train.targets.take(np.arange(60)[::-1])), []
    model = trained(
        GRU, codec, train, lambda figures, _: errors.append(-figures["valid_accuracy"]), None, mismatched,
        epochs=60, lr=0.03, batch_size=12, patience=3,
    )  # fmt: skip
    assert len(errors) < 60 and errors[-4] == min(errors) < min(errors[-3:])
    with torch.no_grad():
        assert -model.score(mismatched)["accuracy"] == pytest.approx(min(errors), abs=1e-5)


def test_a_loss_that_turns_nan_stops_the_run():
    with pytest.raises(UserError, match=r"NaN.*train\.lr"):
        weights("transformer", lr=1e30, clip=None, optimizer="sgd")


def test_the_rate_warms_up_and_falls():
    rates = [learning_rate(TrainConfig(lr=1, warmup=0.1), step, 101) for step in (0, 9, 55, 100)]
    assert rates == pytest.approx([0.1, 1, 0.51, 0.02])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=80), st.none() | st.integers(1, 9), st.integers(1, 99))
def test_batches_hold_every_row_once_within_their_limits(lengths, rows, tokens):
    widths = np.array(lengths)
    first, second = (shuffled_batches([widths], widths, rows, tokens, np.random.default_rng(seed)) for seed in (0, 1))
    assert sorted(np.concatenate(first)) == list(range(len(widths)))
    assert all(len(b) <= (rows or tokens) and (len(b) == 1 or len(b) * widths[b].max() <= tokens) for b in first)
    assert sorted((len(b), widths[b].max()) for b in first) == sorted((len(b), widths[b].max()) for b in second)


@pytest.mark.parametrize(("features", "dtype"), [({"avx2": True}, torch.float32), ({"amx_bf16": True}, torch.bfloat16)])
def test_precision_follows_the_processor(features, dtype, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert hardware.choose_hardware("cpu").dtype == dtype


@pytest.mark.parametrize("name", ["bundle.json", "codec.json", "subwords.model", "weights.safetensors", "newer"])
def test_a_damaged_or_newer_bundle_is_refused(name, tmp_path):
    save_bundle(trained(GRU, *PAIRS, epochs=1), tmp_path)
    if name == "newer":
        write_json(tmp_path / "bundle.json", read_json(tmp_path / "bundle.json") | {"format": 99})
    else:
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    with pytest.raises(UserError, match="upgrade textmill" if name == "newer" else f"is damaged.*--force {tmp_path}`"):
        open_bundle(tmp_path)
