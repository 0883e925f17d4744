"""Comparing a restatement of a model with the model itself, on made-up rows."""

from collections.abc import Callable

import numpy as np
import torch

from textmill.models.base.translator import Translator
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import SPECIALS

_LENGTHS = (1, 2, 5, 9, 17, 40, 120)


def probe(codec: Codec) -> Ragged:
    """Seeded inputs of many lengths, mostly of the commonest tokens."""
    rng, size = np.random.default_rng(0), len(codec.inputs)
    if codec.schema.numeric:
        return Ragged.from_lengths(rng.normal(size=8 * size).astype(np.float32), [size] * 8)
    lengths = np.minimum(_LENGTHS, codec.max_length)
    ids = len(SPECIALS) + rng.random(lengths.sum()) ** 3 * (size - len(SPECIALS))
    return Ragged.from_lengths(np.minimum(ids, size - 1).astype(np.int32), lengths)


def probe_targets(model: Translator) -> Ragged:
    """For `probe`'s rows, of tokens that the model may write."""
    tokens = model.written().tolist()[len(SPECIALS) :] or [model.codec.targets.unknown]
    lengths = np.minimum(_LENGTHS, min(40, model.codec.max_length))
    return Ragged.from_lengths(np.random.default_rng(1).choice(tokens, lengths.sum()), lengths)


def agree(restated: Callable[[], np.ndarray], plain: np.ndarray, tolerance: float = 2e-3) -> bool:
    """A restatement that fails, as on a part that the user has renamed or resized, does not agree."""
    try:
        found = restated()
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
        return False
    return found.shape == plain.shape and np.allclose(found, plain, rtol=0, atol=tolerance)


def decodes_as_forward(model: Translator) -> bool:
    source = model.pad_source(probe(model.codec))
    previous = model.previous_tokens(source, model.pad_target(probe_targets(model)))
    plain, decoding = model(source, previous)[0].numpy(), model.start(source, 1)
    stepped = torch.cat([decoding.step(tokens[:, None]) for tokens in previous.T], 1)
    return agree(stepped.numpy, plain, 2e-3 * max(1.0, float(np.abs(plain).max())))
