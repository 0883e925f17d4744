"""Each quicker way to take a step against the plain one."""

import itertools

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tests.toys import GRU, TRANSFORMER, name_of, planned
from textmill.models.base.hardware import choose_hardware
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.training.checkpoint import random_state
from textmill.training.graphs import GraphStepper
from textmill.training.optimizers import Optimizers
from textmill.training.step import GradientStepper, HalvedStepper
from textmill.training.steppers import checked_graphs


@pytest.mark.parametrize("rows", [1, 2, 9])
def test_halved_step(numbers, rows, two_threads):
    (fast, config), (plain, _) = (planned(TRANSFORMER, {"rdrop": 0.5}, *numbers) for _ in range(2))
    hardware, examples = choose_hardware("cpu", "float32"), numbers[1]
    steppers = HalvedStepper(fast, examples, config, hardware), GradientStepper(plain, examples, config, hardware)
    for batch in np.arange(4 * rows).reshape(4, rows):
        assert_close(*(stepper.step(batch, 0.002, 0) for stepper in steppers), rtol=1e-3, atol=0)
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=5e-4)


@pytest.mark.parametrize("model", [GRU, TRANSFORMER], ids=name_of)
@pytest.mark.parametrize("train", [{"optimizer": "adamw"}, {"optimizer": "muon", "rdrop": 0.5}], ids=["adamw", "muon"])
def test_fixed_shape_step(numbers, model, train):
    (fast, config), (plain, _) = (planned(model, train | {"batch_tokens": 100}, *numbers) for _ in range(2))
    hardware, examples, drawn = choose_hardware("cpu", "float32"), numbers[1], torch.get_rng_state()
    steppers = GraphStepper(fast, examples, config, hardware), GradientStepper(plain, examples, config, hardware)
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert not any(state.any() for state in steppers[0].state().values())
    assert torch.equal(drawn, torch.get_rng_state())
    for rows in fast.batches(examples, config, np.random.default_rng(5))[:5]:
        assert_close(*(stepper.step(rows, 0.002, 0) for stepper in steppers), rtol=1e-3, atol=0)
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=5e-4)


DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


def checked(numbers, device, model, edit=lambda model: None, precision="auto"):
    """The stepper that the check chooses, which must leave no mark on the model and then be able to train it."""
    model, config = planned(model | {"dropout": 0.2}, {"batch_tokens": 100}, *numbers)
    edit(model.to(device))
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}, random_state(model.device)
    stepper = checked_graphs(model, numbers[1], config, choose_hardware(device, precision))
    assert_close((model.state_dict(), random_state(model.device)), before, rtol=0, atol=0)
    assert model.training and not any(state.any() for state in stepper.state().values())
    rows = model.batches(numbers[1], config, np.random.default_rng(5))[0]
    losses = [float(stepper.step(rows, 0.005, 0)[0]) for _ in range(20)]
    assert losses[-1] < 0.8 * losses[0]
    return stepper


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["auto", "float32"])
@pytest.mark.parametrize("model", [GRU, TRANSFORMER], ids=name_of)
def test_graphs_pass_their_check(numbers, device, model, precision, capsys):
    assert isinstance(checked(numbers, device, model, precision=precision), GraphStepper)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("device", DEVICES)
def test_a_loss_that_graphs_would_pass_by_trains_plainly(numbers, device, capsys):
    def add_a_penalty(model):
        usual = model.loss
        model.loss = lambda *batch: usual(*batch) + model.target_table.square().sum()

    assert type(checked(numbers, device, GRU, add_a_penalty)) is GradientStepper
    assert "their padded step differs from the plain one" in capsys.readouterr().err


@pytest.mark.parametrize("device", DEVICES)
def test_graphs_that_fail_cost_no_run(numbers, device, monkeypatch, capsys):
    def run_out_of_memory(self, rate):
        if isinstance(rate, torch.Tensor):
            raise torch.OutOfMemoryError("no room\nand advice")
        usual(self, rate)

    usual = Optimizers.step
    monkeypatch.setattr(Optimizers, "step", run_out_of_memory)
    assert type(checked(numbers, device, TRANSFORMER)) is GradientStepper
    assert "(OutOfMemoryError: no room), so it trains without them" in capsys.readouterr().err


@pytest.mark.parametrize("device", DEVICES[1:])
@pytest.mark.parametrize(
    "on_the_host",
    [
        lambda out: out * (out.abs().max().item() > 0),
        lambda out: torch.cuda.synchronize() or out,
        lambda out, calls=itertools.count(): out * (next(calls) % 7 + 1) / 4 if out.requires_grad else out,  # noqa: B008
    ],
    ids=["reads a value", "spoils the recording", "counts its calls"],
)
def test_a_model_that_cannot_be_recorded_trains_plainly(numbers, device, on_the_host, capsys):
    def edit(model):
        model.norm.register_forward_hook(lambda part, inputs, out: on_the_host(out) if part.training else out)

    assert type(checked(numbers, device, GRU, edit)) is GradientStepper
    assert "so it trains without them" in capsys.readouterr().err


def test_a_batch_that_fits_no_graph_is_still_learned(numbers):
    (fast, config), (plain, _) = (planned(GRU, {"batch_size": 4}, *numbers) for _ in range(2))
    hardware, examples = choose_hardware("cpu", "float32"), numbers[1]
    steppers = GraphStepper(fast, examples, config, hardware), GradientStepper(plain, examples, config, hardware)
    assert_close(*(stepper.step(np.arange(30), 0.002, 0) for stepper in steppers), rtol=1e-3, atol=0)


def test_every_epochs_batches_fit_the_captured_shapes(numbers):
    examples = Examples(
        Ragged.from_lists([[5] * n for n in [3] * 8 + [7, 3, 3]]),
        Ragged.from_lists([[6] * n for n in [3] * 8 + [7] * 3]),
    )
    model, config = planned(GRU, {"batch_tokens": 72}, numbers[0], examples)
    stepper = GraphStepper(model, examples, config, choose_hardware("cpu", "float32"))
    for epoch in range(8):
        steps = [stepper.step(rows, 0.001, 0) for rows in model.batches(examples, config, np.random.default_rng(epoch))]
        assert sum(units for _, units in steps) == model.units(examples)
