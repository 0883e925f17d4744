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
from textmill.models.ngram import NgramConfig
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
    assert fit(*CASES["ngram"], train, valid, epochs=1).scale.item() == pytest.approx(apart[0].scale.item(), rel=0.02)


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
