"""Each fast path against the plain version that it replaces, in value and in gradient."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from tests.classification import cases
from tests.toys import GRU, TRANSFORMER, planned, trained
from textmill.kernels import loss as losses
from textmill.kernels import products
from textmill.kernels.accelerate import accelerate
from textmill.kernels.dropout import PooledDropout
from textmill.kernels.products import linear
from textmill.kernels.recurrence import FusedRecurrence, run_gru
from textmill.kernels.softmax import ShortSoftmax
from textmill.models.base.loss import plain_token_loss
from textmill.models.base.parts import Dropout, Recurrence, attend
from textmill.runtime.codecs.vocabulary import PAD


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
    plain = plain_token_loss(hidden / 4, weight, bias, target, smoothing, rdrop)
    assert_same(fast, plain, inputs, 0.03 if low else 1e-4)


def test_plain_loss_is_the_textbook_one():
    hidden, weight, bias, target = randn(2, 3, 8), randn(20, 8), randn(20), torch.tensor([[5, 7, PAD]])
    one, two = F.linear(hidden, weight, bias)[:, :2].log_softmax(-1)
    entropy = sum(F.cross_entropy(p, target[0, :2], label_smoothing=0.1, reduction="sum") for p in (one, two)) / 2
    divergence = sum(F.kl_div(p, q, log_target=True, reduction="sum") for p, q in [(one, two), (two, one)])
    assert_close(plain_token_loss(hidden, weight, bias, target, 0.1, 0.75), entropy + 0.75 * divergence)


@pytest.mark.parametrize(("inner", "outer"), [(96, 200), (200, 96)])
def test_linear(inner, outer):
    inputs = randn(20, 16, inner), randn(outer, inner), randn(outer)
    assert_same(linear(*inputs), F.linear(*inputs), inputs)
    assert_same(linear(*inputs[:2]), F.linear(*inputs[:2]), inputs[:2])


@pytest.mark.parametrize("rows", [3, 200])
def test_attention(rows):
    inputs = randn(rows, 5, 8), randn(rows, 7, 8), randn(rows, 7, 8)
    mask = torch.zeros(rows, 1, 7).masked_fill(torch.arange(7) > torch.randint(7, (rows, 1, 1)), -torch.inf)
    for softmax in nn.Softmax(-1), ShortSoftmax(-1):
        assert_same(attend(*inputs, mask, 8**-0.5, softmax)[0], F.scaled_dot_product_attention(*inputs, mask), inputs)


@pytest.mark.parametrize("axis", [-1, 0, 1])
def test_softmax(axis):
    x = randn(200, 5, 7)
    assert_same(ShortSoftmax(axis)(x), nn.Softmax(axis)(x), [x])


@pytest.mark.parametrize(("rows", "low"), [(3, False), (300, False), (20, True)])
def test_recurrence(rows, low):
    cell, plain = nn.GRUCell(24, 80), nn.GRU(24, 80)
    for name, parameter in cell.named_parameters():
        setattr(plain, f"{name}_l0", parameter)
    x, state = randn(6, rows, 24), randn(rows, 80)
    with torch.autocast("cpu", enabled=low):
        fast = run_gru(cell, x, state)
    assert_same(fast, plain(x, state[None])[0], [x, state, *cell.parameters()], 0.03 if low else 1e-4)


@pytest.mark.parametrize(("steps", "with_state"), [(6, True), (6, False), (1, True), (1, False)])
def test_the_recurrent_twin(steps, with_state):
    fast, plain = FusedRecurrence(24, 80), Recurrence(24, 80)
    for name, parameter in fast.named_parameters():
        setattr(plain, name, parameter)
    inputs = [randn(steps, 5, 24), *[randn(5, 80)] * with_state]
    assert_same(fast(*inputs), plain(*inputs), [*inputs, *fast.parameters()])
    with torch.no_grad():
        assert_close(fast(*inputs), plain(*inputs))


def test_encoder_is_a_packed_bidirectional_gru(numbers):
    model, _ = planned(GRU, {}, *numbers)
    plain = nn.GRU(24, 16, bidirectional=True, batch_first=True)
    for cell, suffix in (model.forwards, "_l0"), (model.backwards, "_l0_reverse"):
        for name, parameter in cell.named_parameters():
            setattr(plain, name + suffix, parameter)
    source = model.pad_source(numbers[1].take(np.arange(9)).inputs)
    real = source != PAD
    packed = nn.utils.rnn.pack_padded_sequence(model.embed(source, True), real.sum(1), True, enforce_sorted=False)
    expected = nn.utils.rnn.pad_packed_sequence(plain(packed)[0], True)[0]
    assert_same(model.encode(source)[1][1][real], expected[real], [model.target_table, *plain.parameters()])


@pytest.mark.parametrize("kind", [Dropout, PooledDropout])
def test_dropout_drops_its_share_anew_each_time(kind):
    dropout, x = kind(0.3), torch.ones(400, 100, requires_grad=True)
    first, second = dropout(x), dropout(x, residual=torch.full_like(x, 5)) - 5
    assert_close(first.unique(), torch.tensor([0, 1 / 0.7]))
    assert float((first == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.09, abs=0.01)
    assert_close(torch.autograd.grad(second.sum(), x)[0], second)
    assert dropout.eval()(x) is x and torch.equal(dropout(x, residual=x), 2 * x)


def test_products_with_packed_weights():
    x, weight, bias = torch.randn(3, 5, 256), torch.randn(700, 256), torch.randn(700)
    with torch.inference_mode():
        assert_close(products.product(x, weight, bias), F.linear(x, weight, bias), atol=1e-3, rtol=1e-4)
        assert_close(products.product(x[0, :1], weight), F.linear(x[0, :1], weight), atol=1e-3, rtol=1e-4)
    weight.zero_()
    with torch.inference_mode():
        assert not products.product(x, weight).any()


def test_tokens_that_no_target_holds_are_left_out_of_the_loss_and_the_search(translator, numbers):
    examples = numbers[1]
    translator.prepare(examples, examples, None)
    written = translator.written()
    assert written.tolist() == sorted({*range(4), *examples.targets.values.tolist()})
    assert len(written) < 0.9 * len(translator.output_bias)
    source, target = translator.pad_source(examples.inputs), translator.pad_target(examples.targets)
    hidden = translator(source, translator.previous_tokens(source, target))[0]
    banned = translator.output_bias + torch.full_like(translator.output_bias, -1e4).index_fill(0, written, 0)
    plain = plain_token_loss(hidden, translator.target_table, banned, target)
    assert_same(translator.padded_loss(source, target, 1, 0, 0), plain, list(translator.parameters()), 1e-3)
    guesses = translator.projection(written).likeliest(hidden.detach().flatten(0, 1))
    assert torch.equal(guesses, F.linear(hidden, translator.target_table, banned).argmax(-1).flatten())


@pytest.mark.parametrize("optimizer", ["muon", "adam", "adamw", "sgd", "adagrad"])
def test_training_leaves_unwritten_tokens_ruled_out(numbers, optimizer):
    model = trained(TRANSFORMER, *numbers, epochs=1, optimizer=optimizer, weight_decay=0.1)
    assert model.written().tolist() == sorted({*range(4), *numbers[1].targets.values.tolist()})


def test_a_translator_gets_every_twin(translator):
    parts = {type(part) for part in translator.modules()}
    assert {products.FastLinear, PooledDropout} <= parts and not parts & {nn.Linear, nn.Softmax, Dropout, Recurrence}
    assert (translator.product, translator.token_loss) == (products.product, losses.fused_token_loss)


def test_a_subclass_of_a_plain_part_is_left_alone(translator):
    class Doubling(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    translator.extra, x = Doubling(3, 3), randn(2, 3)
    before = translator.extra(x)
    accelerate(translator)
    assert torch.equal(translator.extra(x), before)


@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("rdrop", [0, 0.5])
def test_a_whole_translator_is_its_plain_self(translator, numbers, onednn, rdrop, monkeypatch):
    plain = type(translator)(translator.config, translator.codec)
    plain.load_state_dict(translator.state_dict())
    if onednn:
        monkeypatch.setattr(products, "_SMALL", 0)
    batch, results = numbers[1].take(np.arange(60)), []
    for model in translator, plain:
        loss = model.padded_loss(model.pad_source(batch.inputs), model.pad_target(batch.targets), 1, 0.1, rdrop)
        results.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    assert all((ours - theirs).norm() <= 1e-3 * theirs.norm() + 1e-5 for ours, theirs in zip(*results, strict=True))


@pytest.mark.parametrize("case", ["char-mlp", "textcnn", "textcnn-words"])
def test_a_text_classifier_never_runs_its_forward_and_gives_its_logits_at_any_padding(case, monkeypatch):
    """If `forward` runs, it was edited: restate it anew, and renew its hash in `kernels.accelerate`."""
    model = cases.trained(case)
    inputs = model.codec.encode([*cases.rows("words", 9)[0], "", "z", "☃"])
    plain = model(F.pad(model.as_tensor(inputs), (0, 11), value=PAD))
    monkeypatch.setattr(model, "forward", None)
    assert_close(model.logits(inputs), plain, atol=1e-4, rtol=1e-4)
    assert_same(model.logits(inputs), plain, list(model.parameters()), 1e-3)
