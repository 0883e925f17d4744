"""Comparing a restatement of a model with the model itself, on made-up rows."""

from collections.abc import Callable

import numpy as np
import torch

from textmill.models.base.translator import Translator
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import PAD, SOS, SPECIALS

_LENGTHS = (1, 2, 5, 9, 17, 40, 120)
_STEPS = 40
_MOST_HARM = 0.1  # In log-probability per token. A tuned t5-small loses 0.075, and no BLEU on validation rows.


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
    lengths = np.minimum(_LENGTHS, min(_STEPS, model.codec.max_length))
    return Ragged.from_lengths(np.random.default_rng(1).choice(tokens, lengths.sum()), lengths)


def probe_pairs(model: Translator) -> Examples:
    return Examples(probe(model.codec), probe_targets(model))


def token_scores(model: Translator, rows: Examples) -> np.ndarray:
    """The log-probability of each target token."""
    source, target, written = model.pad_source(rows.inputs), model.pad_target(rows.targets), model.written()
    hidden, real = model(source, model.previous_tokens(source, target))[0], target != PAD
    log_p = model.logits(hidden[real])[:, written].log_softmax(-1)
    return log_p.gather(1, torch.searchsorted(written, target[real])[:, None])[:, 0].numpy()


def rounding_harms(model: Translator, rounded_scores: Callable[[Examples], np.ndarray]) -> bool:
    """Whether it raises the loss on the model's `sample` by too much."""
    if not (rows := model.sample):
        return False
    return not token_scores(model, rows).mean() - rounded_scores(rows).mean() <= _MOST_HARM


def agree(restated: Callable[[], np.ndarray], plain: np.ndarray, tolerance: float = 2e-3) -> bool:
    """A restatement that fails, as on a part that the user has renamed or resized, does not agree."""
    try:
        found = restated()
    except Exception:  # It may run the user's code.
        return False
    return found.shape == plain.shape and np.allclose(found, plain, rtol=0, atol=tolerance)


def decodes_as_forward(model: Translator) -> bool:
    """With two beams that trade places at each step, and with a sentence dropped now and then, as in a search."""
    source, tokens = model.pad_source(probe(model.codec)), torch.from_numpy(probe_targets(model).values)
    steps = min(_STEPS, model.codec.max_length)
    fed = tokens[torch.arange(len(source) * 2 * steps) % len(tokens)].view(len(source), 2, steps)
    fed[:, :, 0] = SOS
    plain = model(source.repeat_interleave(2, 0), fed.flatten(0, 1))[0].unflatten(0, (-1, 2))

    def gaps() -> np.ndarray:
        decoding, rows, beams, found = model.start(source, 2), torch.arange(len(source)), torch.arange(2), []
        for step in range(steps):
            at = rows[:, None], beams, step
            found.append(float((decoding.step(fed[at]) - plain[at]).abs().max()))
            decoding.reorder(torch.tensor([1, 0]).repeat(len(rows), 1))
            beams = beams.flip(0)
            if step % 10 == 1:
                decoding.keep(torch.arange(1, len(rows)))
                rows = rows[1:]
        return np.array(found)

    return agree(gaps, np.zeros(steps), 2e-3 * max(1.0, float(plain.abs().max())))
