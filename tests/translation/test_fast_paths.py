"""Each fast path against the plain version that it replaces, in value and in gradient."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from tests.toys import GRU, TRANSFORMER, name_of, trained
from textmill.kernels import products
from textmill.kernels.products import linear
from textmill.kernels.recurrence import run_gru
from textmill.models.base import loss as losses
from textmill.models.base.hardware import choose_hardware
from textmill.models.base.parts import Dropout, attend
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import PAD
from textmill.training.fit import set_up
from textmill.training.graphs import GraphStepper
from textmill.training.step import GradientStepper, HalvedStepper


def randn(*shape):
    return torch.randn(*shape, requires_grad=True)


def assert_same(fast, plain, inputs, tolerance=1e-4):
    """The error is measured against the tensor's whole size, which suits bfloat16 too."""
    upstream = torch.randn(plain.shape)
    results = [(y, *torch.autograd.grad((y.float() * upstream).sum(), inputs)) for y in (fast, plain)]
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm() + 1e-6


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 30), st.integers(1, 12), st.sampled_from([0, 0.1]), st.sampled_from([0, 0.75]), st.booleans())
def test_fused_loss(rows, steps, smoothing, rdrop, low):
    torch.manual_seed(rows)
    inputs = hidden, weight, bias = randn(rows * (2 if rdrop else 1), steps, 16), randn(50, 16), randn(50)
    target = torch.randint(4, 50, (rows, steps)).masked_fill(torch.arange(steps) > torch.randint(steps, (rows, 1)), PAD)
    with pytest.MonkeyPatch.context() as patch, torch.autocast("cpu", enabled=low):
        patch.setattr(losses, "_BLOCK_LOGITS", 3000)
        patch.setattr(losses, "_CACHED_LOGITS", 1000)
        fast = losses.fused_token_loss(hidden / 4, weight, bias, target, smoothing, rdrop)
    plain = losses.plain_token_loss(hidden / 4, weight, bias, target, smoothing, rdrop)
    assert_same(fast, plain, inputs, 0.03 if low else 1e-4)


def test_plain_loss_is_the_textbook_one():
    hidden, weight, bias, target = randn(2, 3, 8), randn(20, 8), randn(20), torch.tensor([[5, 7, PAD]])
    one, two = F.linear(hidden, weight, bias)[:, :2].log_softmax(-1)
    entropy = sum(F.cross_entropy(p, target[0, :2], label_smoothing=0.1, reduction="sum") for p in (one, two)) / 2
    divergence = sum(F.kl_div(p, q, log_target=True, reduction="sum") for p, q in [(one, two), (two, one)])
    assert_close(losses.plain_token_loss(hidden, weight, bias, target, 0.1, 0.75), entropy + 0.75 * divergence)


@pytest.mark.parametrize(("inner", "outer"), [(96, 200), (200, 96)])
def test_linear(inner, outer):
    inputs = randn(20, 16, inner), randn(outer, inner), randn(outer)
    assert_same(linear(*inputs), F.linear(*inputs), inputs)
    assert_same(linear(*inputs[:2]), F.linear(*inputs[:2]), inputs[:2])


@pytest.mark.parametrize("rows", [3, 200])
def test_attention(rows):
    inputs = randn(rows, 5, 8), randn(rows, 7, 8), randn(rows, 7, 8)
    mask = torch.zeros(rows, 1, 7).masked_fill(torch.arange(7) > torch.randint(7, (rows, 1, 1)), -torch.inf)
    assert_same(attend(*inputs, mask, 8**-0.5)[0], F.scaled_dot_product_attention(*inputs, mask), inputs)


@pytest.mark.parametrize(("rows", "low"), [(3, False), (300, False), (20, True)])
def test_recurrence(rows, low):
    cell, plain = nn.GRUCell(24, 80), nn.GRU(24, 80)
    for name, parameter in cell.named_parameters():
        setattr(plain, f"{name}_l0", parameter)
    x, state = randn(6, rows, 24), randn(rows, 80)
    with torch.autocast("cpu", enabled=low):
        fast = run_gru(cell, x, state)
    assert_same(fast, plain(x, state[None])[0], [x, state, *cell.parameters()], 0.03 if low else 1e-4)


def test_encoder_is_a_packed_bidirectional_gru(numbers):
    model, _ = set_up(GRU, {}, *numbers)
    plain = nn.GRU(24, 16, bidirectional=True, batch_first=True)
    for cell, suffix in (model.forwards, "_l0"), (model.backwards, "_l0_reverse"):
        for name, parameter in cell.named_parameters():
            setattr(plain, name + suffix, parameter)
    source = model.pad_source(numbers[1].take(np.arange(9)).inputs)
    real = source != PAD
    packed = nn.utils.rnn.pack_padded_sequence(model.embed(source, True), real.sum(1), True, enforce_sorted=False)
    expected = nn.utils.rnn.pad_packed_sequence(plain(packed)[0], True)[0]
    assert_same(model.encode(source)[1][1][real], expected[real], [model.target_table, *plain.parameters()])


def test_dropout_drops_its_share_anew_each_time():
    dropout, x = Dropout(0.3), torch.ones(400, 100, requires_grad=True)
    first, second = dropout(x), dropout(x, residual=torch.full_like(x, 5)) - 5
    assert_close(first.unique(), torch.tensor([0, 1 / 0.7]))
    assert float((first == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.09, abs=0.01)
    assert_close(torch.autograd.grad(second.sum(), x)[0], second)
    assert dropout.eval()(x) is x


def test_products_with_packed_weights():
    x, weight, bias = torch.randn(3, 5, 256), torch.randn(700, 256), torch.randn(700)
    with torch.inference_mode():
        assert_close(products.product(x, weight, bias), F.linear(x, weight, bias), atol=1e-3, rtol=1e-4)
        assert_close(products.product(x[0, :1], weight), F.linear(x[0, :1], weight), atol=1e-3, rtol=1e-4)
    weight.zero_()
    with torch.inference_mode():
        assert not products.product(x, weight).any()


@pytest.mark.parametrize("rows", [1, 2, 9])
def test_halved_step(numbers, rows, two_threads):
    (fast, config), (plain, _) = (set_up(TRANSFORMER, {"rdrop": 0.5}, *numbers) for _ in range(2))
    hardware, examples = choose_hardware("cpu", "float32"), numbers[1]
    steppers = HalvedStepper(fast, examples, config, hardware), GradientStepper(plain, examples, config, hardware)
    for batch in np.arange(4 * rows).reshape(4, rows):
        assert_close(*(stepper.step(batch, 0.002, 0) for stepper in steppers), rtol=1e-3, atol=0)
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=5e-4)


def test_tokens_that_no_target_holds_are_left_out_of_the_loss_and_the_search(translator, numbers):
    examples = numbers[1]
    translator.prepare(examples, examples, None)
    written = translator.written()
    assert written.tolist() == sorted({*range(4), *examples.targets.values.tolist()})
    assert len(written) < 0.9 * len(translator.output_bias)
    source, target = translator.pad_source(examples.inputs), translator.pad_target(examples.targets)
    hidden = translator(source, translator.previous_tokens(source, target))[0]
    banned = translator.output_bias + torch.full_like(translator.output_bias, -1e4).index_fill(0, written, 0)
    plain = losses.plain_token_loss(hidden, translator.target_table, banned, target)
    assert_same(translator.padded_loss(source, target, 1, 0, 0), plain, list(translator.parameters()), 1e-3)
    guesses = translator.projection(written).likeliest(hidden.detach().flatten(0, 1))
    assert torch.equal(guesses, F.linear(hidden, translator.target_table, banned).argmax(-1).flatten())


@pytest.mark.parametrize("optimizer", ["muon", "adam", "adamw", "sgd", "adagrad"])
def test_training_leaves_unwritten_tokens_ruled_out(numbers, optimizer):
    model = trained(TRANSFORMER, *numbers, epochs=1, optimizer=optimizer, weight_decay=0.1)
    assert model.written().tolist() == sorted({*range(4), *numbers[1].targets.values.tolist()})


@pytest.mark.parametrize("model", [GRU, TRANSFORMER], ids=name_of)
@pytest.mark.parametrize("train", [{"optimizer": "adamw"}, {"optimizer": "muon", "rdrop": 0.5}], ids=["adamw", "muon"])
def test_fixed_shape_step(numbers, model, train):
    (fast, config), (plain, _) = (set_up(model, train | {"batch_tokens": 100}, *numbers) for _ in range(2))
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
    (fast, config), (plain, _) = (set_up(model, {"batch_tokens": 100}, *numbers) for _ in range(2))
    hardware, examples = choose_hardware("cuda", "float32"), numbers[1]
    steppers = (
        GraphStepper(fast.cuda(), examples, config, hardware),
        GradientStepper(plain.cuda(), examples, config, hardware),
    )
    assert_close(fast.state_dict(), plain.state_dict(), rtol=0, atol=0)
    for rows in fast.batches(examples, config, np.random.default_rng(5))[:5]:
        assert_close(*(stepper.step(rows, 0.002, 0) for stepper in steppers), rtol=1e-2, atol=0)


def test_whole_models_on_onednn(translator, numbers, monkeypatch):
    batch = numbers[1].take(np.arange(9))
    source, target = translator.pad_source(batch.inputs), translator.pad_target(batch.targets)
    plain = translator.padded_loss(source, target, 1, 0.1, 0)
    monkeypatch.setattr(products, "_SMALL", 0)
    assert_same(translator.padded_loss(source, target, 1, 0.1, 0), plain, list(translator.parameters()), 1e-3)


def test_every_epochs_batches_fit_the_captured_shapes(numbers):
    examples = Examples(
        Ragged.from_lists([[5] * n for n in [3] * 8 + [7, 3, 3]]),
        Ragged.from_lists([[6] * n for n in [3] * 8 + [7] * 3]),
    )
    model, config = set_up(GRU, {"batch_tokens": 72}, numbers[0], examples)
    stepper = GraphStepper(model, examples, config, choose_hardware("cpu", "float32"))
    for epoch in range(8):
        steps = [stepper.step(rows, 0.001, 0) for rows in model.batches(examples, config, np.random.default_rng(epoch))]
        assert sum(units for _, units in steps) == model.units(examples)
