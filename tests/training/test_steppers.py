"""Each quicker way to take a step against the plain one."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tests.toys import GRU, TRANSFORMER, name_of, planned
from textmill.models.base.hardware import choose_hardware
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.training.graphs import GraphStepper
from textmill.training.step import GradientStepper, HalvedStepper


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
    hardware, examples, random_state = choose_hardware("cpu", "float32"), numbers[1], torch.get_rng_state()
    steppers = GraphStepper(fast, examples, config, hardware), GradientStepper(plain, examples, config, hardware)
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert not any(state.any() for state in steppers[0].state().values())
    assert torch.equal(random_state, torch.get_rng_state())
    for rows in fast.batches(examples, config, np.random.default_rng(5))[:5]:
        assert_close(*(stepper.step(rows, 0.002, 0) for stepper in steppers), rtol=1e-3, atol=0)
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=5e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", [GRU, TRANSFORMER], ids=name_of)
def test_cuda_graphs(numbers, model):
    (fast, config), (plain, _) = (planned(model, {"batch_tokens": 100}, *numbers) for _ in range(2))
    hardware, examples = choose_hardware("cuda", "float32"), numbers[1]
    steppers = (
        GraphStepper(fast.cuda(), examples, config, hardware),
        GradientStepper(plain.cuda(), examples, config, hardware),
    )
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=0)
    for rows in fast.batches(examples, config, np.random.default_rng(5))[:5]:
        assert_close(*(stepper.step(rows, 0.002, 0) for stepper in steppers), rtol=1e-2, atol=0)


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
