"""Training the `ngram` model, with a hand-written gradient that touches only a batch's own features."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from textmill.classification.base.calibration import softmax
from textmill.classification.ngram.hashing import first_of_run, low_bits, shifted
from textmill.classification.ngram.settings import NgramTraining
from textmill.text.ragged import Examples, Ragged

if TYPE_CHECKING:
    from textmill.classification.ngram.model import Ngram

_EPSILON = 3.0  # Adagrad's sum of squares starts here, so that a rare feature takes plain gradient steps.
_MOST_WEIGHTS = 24_000_000
_CACHED_NGRAMS = 40_000_000  # About 12 bytes each.


def sum_rows(table: Tensor, bags: Ragged) -> Tensor:
    """For each bag, the sum of the rows of `table` that it names."""
    return torch.embedding_bag(table, torch.from_numpy(bags.values), torch.from_numpy(bags.offsets[:-1]).int())[0]


class Batch(NamedTuple):
    classes: np.ndarray
    bags: Ragged
    """The features in each bag."""
    features: np.ndarray
    """Those that occur in the batch."""
    holders: Ragged
    """For each of `features`, the bags that hold it."""


def make_batch(classes: np.ndarray, bags: Ragged) -> Batch:
    """Turns the bags inside out, by sorting keys that are a feature followed by a bag's number."""
    bits = len(bags).bit_length()
    keys = shifted(bags.values, bits)
    keys |= np.repeat(np.arange(len(bags), dtype=keys.dtype), bags.lengths)
    keys.sort()
    starts = np.flatnonzero(first_of_run(keys >> bits))
    holders = Ragged(low_bits(keys, bits), np.append(starts, len(keys)).astype(np.int32))
    return Batch(classes, bags, (keys.take(starts) >> bits).astype(np.int64), holders)


class Learner:
    """Adagrad on just the features in a batch. The gradient is a sum over `holders`, as the logits are over `bags`."""

    def __init__(self, model: "Ngram", config: NgramTraining, train: Examples, held_back: Examples) -> None:
        self._model, self._config = model, config
        self._sources: list[tuple[Examples, np.ndarray]] = []
        """The rows of each batch."""
        first, self.held_back = self._cut(train), self._cut(held_back)
        self._cache: dict[int, Batch] = {}
        self._fewest = self._choose_features()
        self.counted = self._rows = 0
        self._counts = torch.zeros(len(model.table), model.classes)
        self._bayes = torch.empty_like(self._counts)
        self._squares = np.full(len(model.table), _EPSILON, np.float32)
        self._bias_squares = np.full(model.classes, _EPSILON, np.float32)
        self.count(first)

    def _cut(self, examples: Examples) -> range:
        """Deal the rows out to new batches, and return the batches' numbers."""
        order = np.random.default_rng(self._config.seed).permutation(len(examples))
        count = math.ceil(len(order) / (self._config.batch_size or 64))
        self._sources += [(examples, order[start::count]) for start in range(count)]
        return range(len(self._sources) - count, len(self._sources))

    def _choose_features(self) -> int:
        """Keep the commonest slots that fit. Returns the fewest texts that a kept one occurs in."""
        model, hashed, room = self._model, {}, _CACHED_NGRAMS
        texts_with = np.zeros(1 << model.hasher.bits, np.int32)
        for number, (examples, rows) in enumerate(self._sources):
            slots = model.hasher(examples.inputs.take(rows))
            np.add.at(texts_with, slots.values, np.int32(1))
            if (room := room - len(slots.values)) >= 0:
                hashed[number] = slots
        most, fewest = min(model.config.features, _MOST_WEIGHTS // model.classes), 1
        if np.count_nonzero(texts_with) > most:
            fewest = int(np.partition(texts_with, -most - 1)[-most - 1]) + 1
        model.set_features(torch.from_numpy(np.flatnonzero(texts_with >= fewest)).int())
        for number in list(hashed):
            self._cache[number] = self._batch(number, hashed.pop(number))
        return fewest

    def _batch(self, number: int, slots: Ragged | None = None) -> Batch:
        """A batch that found no room in the cache is hashed anew each time."""
        if number in self._cache:
            return self._cache[number]
        examples, rows = self._sources[number]
        bags = self._model.features(slots or self._model.hasher(examples.inputs.take(rows)))
        return make_batch(examples.targets.values[rows], bags)

    def count(self, numbers: range) -> None:
        """Add these batches to those that are learned from, and weigh the features by all of them."""
        for batch in map(self._batch, numbers):
            classes = batch.classes.repeat(2).repeat(batch.bags.lengths)
            np.add.at(self._counts.numpy().ravel(), batch.bags.values * self._model.classes + classes, np.float32(1))
            self._rows += len(batch.classes)
        self.counted, self._counts[0] = numbers.stop, 0
        # Naive Bayes: the log of how much commoner a feature is in one class than in the average one. Smoothing by
        # the classes' shares keeps a small or empty class from seeming to own the features that it lacks.
        totals, texts_with = self._counts.sum(0) + 1, self._counts.sum(1)
        self._bayes = torch.mul(self._counts, totals.sum() / (2 * totals), out=self._bayes).add_(1).log_()
        self._bayes -= self._bayes.mean(1, keepdim=True)
        rarity = ((self._rows + 1) / (texts_with + 1)).log() + 1
        importance = (
            rarity * torch.maximum(self._bayes.amax(1), -self._bayes.amin(1)).sqrt() * (texts_with >= self._fewest)
        )
        self._bayes *= importance[:, None]
        self._model.table[:, -1] = importance.square()

    def add_bayes(self) -> None:
        """Naive Bayes errs on other rows than the learned weights do, so their sum beats either."""
        weights = self._model.table[:, :-1]
        learned, counted = (
            float(torch.linalg.vector_norm(part, dim=1).square().sum()) for part in (weights, self._bayes)
        )
        weights.add_(self._bayes, alpha=self._model.config.bayes * math.sqrt(learned / counted) if counted else 0)

    def step(self, rows: np.ndarray, rate: float, progress: float) -> tuple[Tensor, int]:
        model, batch, smoothing = self._model, self._batch(int(rows[0])), self._config.label_smoothing
        logits, scales = model.score(sum_rows(model.table, batch.bags))
        right = np.arange(len(logits)), batch.classes
        logits[right] -= self._config.margin
        errors = softmax(logits)
        loss = -np.log(errors[right] + 1e-30).sum()
        errors[right] -= 1 - smoothing
        errors -= smoothing / model.classes
        by_bag = np.zeros((len(errors), 2, model.classes + 1), np.float32)  # The importances' column stays 0.
        by_bag[:, :, :-1] = errors[:, None] * scales[:, :, None]
        self._update(batch.features, sum_rows(torch.from_numpy(by_bag).flatten(0, 1), batch.holders), rate)
        gradient = errors.sum(0)
        self._bias_squares += gradient**2
        model.bias.sub_(torch.from_numpy(gradient / np.sqrt(self._bias_squares)), alpha=0.2 * rate)
        return torch.tensor(loss), len(errors)

    def _update(self, features: np.ndarray, sums: Tensor, rate: float) -> None:
        """A weight's gradient is `sums` times its importance, and `table` holds the weight times that again."""
        table = self._model.table.numpy()
        rows = table.take(features, 0)
        squared_importance = rows[:, -1]
        squared_sums = np.einsum("fc,fc->f", sums.numpy(), sums.numpy()) / 2
        self._squares[features] = squares = self._squares.take(features) + squared_importance * squared_sums
        torch.from_numpy(rows).addcmul_(
            sums, torch.from_numpy(squared_importance / np.sqrt(squares))[:, None], value=-rate
        )
        whole_row = f"V{table.strides[0]}"  # As single values, rows are written back several times faster.
        table.view(whole_row).put(features, rows.view(whole_row))

    def state(self) -> dict[str, Tensor]:
        return {"squares": torch.from_numpy(self._squares), "bias_squares": torch.from_numpy(self._bias_squares)}

    def restore(self, state: dict[str, Tensor]) -> None:
        self._squares, self._bias_squares = state["squares"].numpy(), state["bias_squares"].numpy()
