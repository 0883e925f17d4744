"""What holds for every translator."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tests.toys import GRU, TRANSFORMER, name_of, number_pairs, planned, trained
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS
from textmill.serving.loading import load_predictor
from textmill.training.saving import save_bundle


def tensors(model, numbers, rows=7):
    batch = numbers[1].take(np.arange(rows))
    return model.pad_source(batch.inputs), model.pad_target(batch.targets)


def test_padding_and_neighbours_change_nothing(translator, numbers):
    source, target = tensors(translator, numbers)
    previous = translator.previous_tokens(source, target)
    together, weights = translator(source, previous)
    for row in range(len(source)):
        alone = translator(source[row][source[row] != PAD][None], previous[row, None])[0]
        assert_close(alone[0], together[row], atol=1e-4, rtol=1e-4)
    if weights is not None:
        assert not (weights * (source == PAD)[:, None, None]).any()


def test_loss_scores_each_token_and_eos_once(translator, numbers):
    _, target = tensors(translator, numbers)
    assert (target == EOS).sum(1).eq(1).all() and not (target == SOS).any()
    assert int((target != PAD).sum()) == translator.units(numbers[1].take(np.arange(7)))


@torch.no_grad()
def test_cached_decoding_equals_uncached(translator, numbers):
    source, _ = tensors(translator, numbers, rows=4)
    decoding, history = translator.start(source, 3), torch.full((4, 3, 1), SOS)
    for step in range(27):  # Long enough for the cache to grow.
        plain = translator(source.repeat_interleave(3, 0), history.flatten(0, 1))[0][:, -1]
        assert_close(decoding.step(history[:, :, -1]).flatten(0, 1), plain, atol=1e-3, rtol=1e-3)
        parents = torch.randint(3, history.shape[:2])
        decoding.reorder(parents)
        history = history.gather(1, parents[..., None].expand_as(history))
        history = torch.cat([history, torch.randint(4, 20, (len(history), 3, 1))], 2)
        if step == 3:
            decoding.keep(kept := torch.tensor([1, 3]))
            source, history = source[kept], history[kept]


def test_without_forcing_the_decoder_is_fed_its_own_guesses(translator, numbers):
    source, target = tensors(translator, numbers)
    previous = translator.previous_tokens(source, target, 0)
    guesses = translator.logits(translator(source, previous)[0].detach()).argmax(-1)
    real = target[:, 1:] != PAD
    assert torch.equal(previous[:, 1:][real], guesses[:, :-1][real])


def test_every_weight_gets_a_gradient_under_partial_forcing_in_bfloat16(translator, numbers):
    with torch.autocast("cpu"):
        loss = translator.padded_loss(*tensors(translator, numbers), 0.5, 0.1, 0)
    loss.backward()
    assert all(parameter.grad is not None and parameter.grad.any() for parameter in translator.parameters())


def test_forcing_decays_linearly(numbers):
    _, config = planned(GRU, {"teacher_forcing": 0.9, "teacher_forcing_end": 0.5}, *numbers)
    assert [config.forcing_at(progress) for progress in (0, 0.5, 1)] == pytest.approx([0.9, 0.7, 0.5])


def test_small_initial_weights(numbers):
    model, _ = planned(GRU | {"init_std": 0.01}, {}, *numbers)
    assert model.decoder.weight_hh.std().item() == pytest.approx(0.01, rel=0.1) and not model.decoder.bias_hh.any()


@pytest.mark.parametrize("model", [GRU, TRANSFORMER], ids=name_of)
def test_it_learns_and_survives_saving(model, numbers, tmp_path):
    save_bundle(trained(model, *numbers, epochs=30, lr=0.02, batch_tokens=150), tmp_path)
    sources, expected = number_pairs(50, seed=1)
    outputs = load_predictor([open_bundle(tmp_path)]).predict(sources)
    assert sum(map(str.__eq__, outputs, expected, strict=True)) >= 38
