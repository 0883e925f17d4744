"""Each `train` setting reaches the training."""

import pytest
import torch
from torch.nn import functional as F

from tests.classification import cases
from tests.toys import GRU, dataset, number_pairs, planned, trained, untrained
from textmill.models.base.hardware import choose_hardware
from textmill.training.loop import Trainer

PAIRS = dataset(*number_pairs(24), "words")
SHORT = {"epochs": 2, "batch_size": 8, "lr": 0.02}
POINTS = cases.rows("numbers", 40, shares=(3, 1, 1))


@pytest.mark.parametrize(
    "change",
    [
        {"label_smoothing": 0.4},
        {"rdrop": 2},
        {"teacher_forcing": 0.3},
        {"teacher_forcing_end": 0.1},
        {"clip": None},
        {"schedule": "cosine"},
        {"warmup": 0.5},
        {"weight_decay": 0.9},
        {"beta2": 0.5},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_setting_changes_what_is_learned(change):
    before = SHORT | {"rdrop": 1} if "rdrop" in change else SHORT  # Any R-Drop draws other dropout masks.
    usual, changed = (trained(GRU | {"dropout": 0.2}, *PAIRS, **before | more) for more in ({}, change))
    assert not torch.allclose(usual.target_table, changed.target_table, atol=1e-4)


def test_a_classifiers_loss_is_smoothed_and_weighted():
    codec = cases.codec_for("numbers", *POINTS)
    train = cases.examples(codec, *POINTS)
    model, config = planned({"kind": "mlp"}, {"label_smoothing": 0.3, "class_weights": "balanced"}, codec, train)
    model.prepare(train, train, config)
    classes = torch.tensor(train.targets.values).long()
    losses = F.cross_entropy(model.logits(train.inputs), classes, reduction="none", label_smoothing=0.3)
    mean_of_classes = sum(losses[classes == index].mean() for index in range(3)) / 3
    torch.testing.assert_close(model.loss(train, config, 0), len(train) * mean_of_classes)


def test_the_seed_decides_the_first_weights():
    first, again, other = (untrained(GRU, *PAIRS, seed=seed).target_table for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)


def watched(**train):
    """The rows of each batch, and for each pass through the model whether it had gradients and was in training mode."""
    model, config = planned(GRU, SHORT | train, *PAIRS)
    batches, modes, loss = [], set(), model.loss
    model.loss = lambda batch, *rest: batches.append(batch.inputs.values.tolist()) or loss(batch, *rest)
    model.register_forward_pre_hook(lambda *call: modes.add((torch.is_grad_enabled(), model.training)))
    Trainer(model, config, choose_hardware("cpu", "float32")).fit(PAIRS[1], PAIRS[1])
    return batches, modes


def test_each_seed_and_each_epoch_has_its_own_order():
    first, other = watched(seed=1)[0], watched(seed=2)[0]
    assert len(first) == 6 and first != other and first[:3] != first[3:]


def test_dropout_is_on_in_every_epoch_and_off_in_validation():
    assert watched()[1] == {(True, True), (False, False)}
