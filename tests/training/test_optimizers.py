"""Our optimizers against torch's classes."""

import copy
from functools import partial

import pytest
import torch
from torch import nn, optim
from torch.testing import assert_close

from textmill.models.base.hardware import choose_hardware
from textmill.tasks.settings import TrainConfig
from textmill.training.optimizers import Optimizers

THEIRS = {
    "adam": optim.Adam,
    "adamw": optim.AdamW,
    "adagrad": optim.Adagrad,
    "sgd": partial(optim.SGD, momentum=0.9),
    "muon": partial(optim.Muon, adjust_lr_fn="match_rms_adamw"),
}


@pytest.mark.parametrize("name", THEIRS)
def test_it_follows_torchs(name):
    torch.manual_seed(0)
    ours = nn.ParameterList([torch.randn(16, 40), torch.randn(16, 40), torch.randn(40, 16)])
    before, theirs = copy.deepcopy(ours), copy.deepcopy(ours)
    ours.append(unused := nn.Parameter(torch.ones(3, 3)))
    config = TrainConfig(optimizer=name, weight_decay=0.1)
    mine = Optimizers(ours, list(ours)[:3], config, choose_hardware("cpu", "float32"))
    plain = THEIRS[name](theirs.parameters(), 0.02, weight_decay=0.1)
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=False):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        mine.step(0.02)
        plain.step()
    for one, other, start in zip(ours, theirs, before, strict=False):
        assert (one - other).norm() < (0.04 if name == "muon" else 1e-4) * (other - start).norm()  # Muon's rounds.
    assert_close(unused.data, torch.ones(3, 3))
