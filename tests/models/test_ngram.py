import random
import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from tests.classification.cases import CASES, LABELS, accuracy, codec_for, examples, fit, predictor, rows, trained
from tests.toys import planned
from textmill.errors import UserError
from textmill.models.base.mixing import fit_mixing
from textmill.models.ngram import Ngram, NgramConfig, resting_bias
from textmill.runtime.calibration import cross_entropy, fit_scale, softmax
from textmill.runtime.ngram.hashing import Hasher
from textmill.runtime.normalize import normalize

ALPHABET = "abAB 한글,!7"
CODEC = codec_for("characters", [ALPHABET, ""], LABELS[:2])


def plain_bags(text, config):
    """The two bags as sets of strings."""
    text, (shortest, longest) = text.lower(), config.characters
    words = [""] * max(config.words - 1, 1) + re.findall(r"\w+|[^\w\s]", text)
    closed = words + [""] * config.words
    gap = " " * (max(longest, config.words, 2) - 1)
    line = gap + (text if config.spaces else text.replace(" ", ""))
    return (
        {tuple(closed[i : i + n]) for i in range(len(words)) for n in range(1, config.words + 1)},
        {(line + gap)[i : i + n] for i in range(len(line)) for n in range(shortest, longest + 1)},
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text(ALPHABET, max_size=14).map(normalize), min_size=1, max_size=5),
    st.integers(1, 3),
    st.sampled_from([(3, 5), (1, 3), (1, 1)]),
    st.booleans(),
    st.sampled_from([1, 40]),
)
def test_hashing_finds_the_n_grams_of_each_text(texts, words, characters, spaces, copies):
    """Any two texts share as many slots as n-grams. With 40 copies the keys need 64 bits."""
    config = NgramConfig(kind="ngram", words=words, characters=characters, spaces=spaces, bits=26)
    hashed = Hasher(CODEC.inputs.tokens, config)(CODEC.encode(texts * copies))
    slots = [hashed[row].tolist() for row in range(len(hashed) - 2 * len(texts), len(hashed))]
    grams = [bag for text in texts for bag in plain_bags(text, config)]
    assert list(map(len, slots)) == list(map(len, grams))
    assert [len({*a} & {*b}) for a in slots for b in slots] == [len(a & b) for a in grams for b in grams]


def test_a_step_is_adagrad_on_the_gradient_that_autograd_finds():
    data = rows("words", 30)
    codec = codec_for("characters", *data)
    train = examples(codec, *data)
    model, config = planned(CASES["ngram"][0], {"batch_size": 30, "label_smoothing": 0.1}, codec, train)
    model.prepare(train, train, config)
    model.bias.zero_()
    model.table[:, :-1] = torch.randn(len(model.table), 3) * model.table[:, -1:]
    importance = model.table[:, -1].sqrt()
    weights = (model.table[:, :-1] / importance.clamp_min(1e-9)[:, None]).requires_grad_()
    bags, present = model.features.of(model.features.hasher(train.inputs)), torch.zeros(60, len(importance))
    for row in range(60):
        present[row, bags[row]] = importance[bags[row]]
    scaled = (present / (present.square().sum(1, keepdim=True) + 1).sqrt()).view(30, 2, -1)
    logits, classes = (scaled[:, 0] + 1.4 * scaled[:, 1]) @ weights, torch.tensor(train.targets.values).long()
    assert_close(torch.from_numpy(model.all_logits(train.inputs)), logits, atol=1e-4, rtol=1e-4)
    logits = logits - config.margin * torch.eye(3)[classes]
    torch.nn.functional.cross_entropy(logits, classes, reduction="sum", label_smoothing=0.1).backward()
    expected = weights - 0.7 * weights.grad / (3 + weights.grad.square().sum(1, keepdim=True) / 2).sqrt()
    model.stepper(train, config, None).step(0, 0.7, 0.0)
    assert_close(model.table[:, :-1], expected * importance[:, None], atol=1e-4, rtol=1e-4)


def test_batches_that_do_not_fit_in_memory_give_the_same_weights(monkeypatch):
    kept = trained("ngram").state_dict()
    monkeypatch.setattr("textmill.models.ngram._CACHED_NGRAMS", 3000)
    assert_close(trained.__wrapped__("ngram").state_dict(), kept, rtol=0, atol=0)


def test_validation_rows_are_learned_only_after_calibration():
    train, valid = rows("words", 100), (["uh oh hush"] * 6, [LABELS[2]] * 6)
    other = (valid[0], [LABELS[0]] * 6)
    for split in valid, other:
        assert accuracy(fit(*CASES["ngram"], train, split), *split) == 1
    apart = [fit(*CASES["ngram"], train, split, learn_valid=False, epochs=1) for split in (valid, other)]
    assert_close(apart[0].table, apart[1].table, rtol=0, atol=0)
    assert [model.held_out.right[-1] for model in apart] == [
        fit(*CASES["ngram"], train, split, epochs=1).held_out.right[-1] for split in (valid, other)
    ]
    assert apart[0].held_out.right[-1] + apart[1].held_out.right[-1] <= 6


def test_learning_the_validation_rows_makes_the_model_no_surer():
    train, valid, (texts, _) = (rows("words", count, seed, noise=0.3) for seed, count in enumerate([900, 150, 500]))
    before, after = (
        predictor(fit(*CASES["ngram"], train, valid, learn_valid=learn, epochs=1)).probabilities(texts).max(1).mean()
        for learn in (False, True)
    )
    assert after == pytest.approx(before, abs=0.02)


def ratings(count, seed):
    """Four words of praise or blame among others. The classes' names do not sort in their order."""
    rng, names = random.Random(seed), ["awful", "poor", "fair", "good", "best"]
    praise = rng.choices(range(5), k=count)
    words = [[f"{rng.randrange(60) + 60 * (at < good)}w" for at in range(4)] for good in praise]
    texts = [" ".join(rng.sample(some + [f"{rng.randrange(10**5)}x" for _ in range(6)], 10)) for some in words]
    return texts, [names[good] for good in praise]


def test_ordered_classes_gain_from_their_order(monkeypatch):
    train, valid, test = ratings(1000, 0), ratings(200, 1), ratings(1000, 2)
    mixed = accuracy(fit(*CASES["ngram"], train, valid), *test)
    monkeypatch.setattr(Ngram, "best_mixing", lambda self, valid: None)
    assert mixed > accuracy(fit(*CASES["ngram"], train, valid), *test) + 0.05


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 11), st.sampled_from([0, 0.1, 3, 1000]), st.integers(1, 11))
def test_mixing_never_fits_worse_than_a_temperature_alone(count, size, present):
    rng = np.random.default_rng(0)
    classes, weights = rng.integers(min(present, count), size=60), np.full(60, 1 / 60)
    logits = size * (rng.normal(size=(60, count)) + np.eye(count)[classes])
    matrix, shift = fit_mixing(logits, classes)
    scale = fit_scale(logits, classes, weights)
    plain, mixed = (cross_entropy(scale * some, classes, weights) for some in (logits, logits @ matrix + shift))
    assert mixed <= plain + 1e-4


@pytest.mark.parametrize("shares", [[0.98, 0.02], [0.5, 0.5], [0.9, 0.09, 0.01]])
@pytest.mark.parametrize("margin", [0, 5])
def test_the_first_bias_leaves_nothing_for_features_to_learn_of_the_classes_sizes(shares, margin):
    answered = np.array(shares) @ softmax(resting_bias(np.array(shares), margin) - margin * np.eye(len(shares)))
    assert answered == pytest.approx(shares, rel=0.02)


@pytest.mark.parametrize("most", [1, 100])
def test_the_rarest_features_are_dropped(most):
    model = fit({"kind": "ngram", "features": most}, "characters", rows("words", 200))
    assert len(model.slots) <= most and not model.table[0].any()
    assert accuracy(model, *rows("words", 50, seed=1)) > (0.9 if most > 1 else 0.1)


def test_syllables_get_shorter_n_grams_without_spaces():
    rng = random.Random(0)
    korean = [" ".join(chr(0xAC00 + rng.randrange(400)) * 2 for _ in range(9)) for _ in range(60)]
    config = fit({"kind": "ngram"}, "characters", (korean, LABELS * 20)).config
    assert (config.characters, config.spaces) == ((1, 3), False)
    assert (trained("ngram").config.characters, trained("ngram").config.spaces) == ((3, 5), True)


def test_texts_of_one_word_get_single_characters_too():
    assert fit({"kind": "ngram"}, "characters", (["fizz", "quack", "kayak"] * 4, LABELS * 4)).config.characters == (
        1,
        5,
    )


def test_an_empty_text_gets_the_commonest_class():
    model = fit(*CASES["ngram"], rows("words", 300, shares=(1, 8, 1), noise=0.3))
    assert predictor(model).predict(["", "☃☃"]) == [LABELS[1]] * 2


def test_only_empty_texts():
    model = fit(*CASES["ngram"], ([""] * 6, LABELS * 2))
    assert np.isfinite(predictor(model).probabilities(["", "a"])).all()


@pytest.mark.parametrize(("model", "train"), [({"characters": [5, 3]}, {}), ({}, {"optimizer": "adam"})])
def test_settings_that_cannot_apply_are_refused(model, train):
    with pytest.raises(UserError, match=next(iter(model | train))):
        fit({"kind": "ngram"} | model, "characters", rows("words", 9), **train)
