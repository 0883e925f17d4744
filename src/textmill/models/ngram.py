"""A linear classifier on the word and character n-grams that a text holds: the default for text.

A text is two *bags*, of word n-grams and of character n-grams. Each n-gram is hashed to a *slot*, and a slot that
training met is a *feature*, with an importance and a weight for each class. A bag is scaled to length 1 by its
features' importances, and the logits are the weighted sum over both bags. Further texts and columns are further bags.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from textmill.models import (
    Classifier,
    ClassifierTraining,
    Codec,
    Examples,
    Features,
    Hardware,
    ModelConfig,
    Ragged,
    Stepper,
    inverted,
    learning_rate,
    score_bags,
    sigmoid,
    softmax,
    sum_bags,
)

_EPSILON = 3.0  # The least `damping`.
_MOST_WEIGHTS = 24_000_000
_CACHED_NGRAMS = 40_000_000  # About 12 bytes each.
_USUAL_ROWS = 100
"""With sets, a feature counts this many average rows beside its own, so that a few cannot make it a sure sign."""
Order = Annotated[int, Field(ge=1, le=8)]


class NgramConfig(ModelConfig):
    words: Order = 2
    """The longest word n-gram."""
    characters: tuple[Order, Order] | None = None
    """The shortest and longest character n-gram. By default 3 to 5; from 1 in tiny texts; 1 to 3 for syllables."""
    spaces: bool | None = None
    """Whether character n-grams see spaces. By default not among syllables, whose writers space as they please."""
    bits: int | None = Field(None, ge=8, le=26)
    """There are 2**bits slots. By default about four for each character of train, from 2**20 to 2**22."""
    features: int = Field(2_000_000, ge=1)
    """Beyond this many, the rarest are dropped."""
    bayes: float = Field(0.8, ge=0)
    """The size of the naive Bayes weights that are added to the learned ones, relative to those."""

    @field_validator("characters")
    @classmethod
    def _ascending(cls, orders: tuple[int, int] | None) -> tuple[int, int] | None:
        if orders and orders[0] > orders[1]:
            raise ValueError("give the shortest n-gram first, as in [3, 5]")
        return orders


class NgramTraining(ClassifierTraining):
    margin: float = Field(5.0, ge=0)
    """Taken off the right class's logit in the loss, so that a row goes on teaching until it is won clearly."""
    damping: float = Field(_EPSILON, gt=0)
    """Adagrad's sum of squares starts here. The larger it is, the less a rare feature learns a single row by heart."""
    learn_valid: bool = True
    """After calibration, learn the validation rows too, in one more pass over all rows."""
    optimizer: Literal["adagrad"] = "adagrad"
    weight_decay: float = Field(0.0, ge=0, le=0)
    clip: None = None
    batch_tokens: None = None


def settled(config: NgramConfig, texts: Ragged) -> NgramConfig:
    """With the settings that were left out chosen to suit these texts."""
    ids = texts.values
    counts = np.bincount(ids[:: 1 + len(ids) // 50_000])
    shares = counts[counts > 0] / counts.sum()
    syllabic = -(shares @ np.log2(shares)) > 6  # An alphabet carries 4 to 5 bits a character, and Korean over 7.
    bits = min(max(len(ids).bit_length() + 1, 20), 22)
    shortest = 1 if len(ids) <= 12 * len(texts) else 3  # A word or two holds too few long n-grams to go by.
    chosen = {"characters": (1, 3) if syllabic else (shortest, 5), "spaces": not syllabic, "bits": bits}
    return config.model_copy(update={key: value for key, value in chosen.items() if getattr(config, key) is None})


def class_shares(examples: Examples, classes: int) -> np.ndarray:
    counts = np.bincount(examples.targets.values, minlength=classes) + 1
    return counts / counts.sum()


def resting_bias(shares: np.ndarray, margin: float) -> np.ndarray:
    """The bias that training would reach with no features.

    From 0, the common features would first have to learn that a class is rare, and would then count against it.
    """
    bias, margins = np.log(shares), margin * np.eye(len(shares))
    for _ in range(30 if len(shares) <= 100 else 0):  # Among many classes, the margin changes little.
        bias += np.log(shares / (shares @ softmax(bias - margins))) / 2
    return bias - bias.mean()


class Ngram(Classifier):
    reads = ("characters",)
    Config = NgramConfig
    Training = NgramTraining
    uses_autograd = False
    runtime = "ngram"
    slots: Tensor

    def __init__(self, config: NgramConfig, codec: Codec) -> None:
        super().__init__(config, codec)
        self.bias = nn.Parameter(torch.zeros(self.classes), requires_grad=False)
        self.set_features(torch.zeros(0, dtype=torch.int32))

    def set_features(self, slots: Tensor) -> None:
        """Feature 0 stands for every slot that is not listed, and weighs nothing."""
        self.register_buffer("slots", slots)
        self.features = Features(self.codec, self.config, slots.numpy())
        self.table = nn.Parameter(torch.zeros(len(slots) + 1, self.classes + 1), requires_grad=False)
        """For each feature, its weights times its importance, and last its importance squared."""

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        self.set_features(state_dict["slots"].clone())
        return super().load_state_dict(state_dict, strict, assign)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """It stays on the CPU, where its hashing is."""
        return self

    def all_logits(self, inputs: Ragged) -> np.ndarray:
        return self.score(self.features.sums(self.table.numpy(), inputs))[0]

    def score(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the sums of `table` over each bag: the logits, and the (rows, bags) factors that scaled the bags."""
        return score_bags(sums, self.bias.numpy(), self.features.gains)

    def defaults(self, train: Examples) -> dict[str, Any]:
        rows, fixed = len(train), {"warmup": 0.0, "device": "cpu", "precision": "float32"}
        size = min(math.ceil(rows / 16), 4096, max(1, 1_000_000 * rows // (len(train.inputs.values) + 1)))
        if self.of_sets:
            plan = {"epochs": 2 if rows >= 10_000 else 4, "batch_size": min(size, max(1024, rows // 100))}
            return {"lr": 2.0, "damping": 10.0, "margin": 0.0} | plan | fixed
        epochs = 2 if rows >= 500 * self.classes else 4
        lr = round(4 * min(1, (10_000 / rows) ** 0.25), 1)
        # Small classes have little but rare features to go by, and in very many rows the common ones prevail anyway.
        shares = class_shares(train, self.classes)
        per_class = rows * math.exp(shares @ np.log(shares))
        damping = round(max(_EPSILON, min(per_class / 12, 30, 1_000_000 / rows)), 1)
        return {"lr": lr, "epochs": epochs, "batch_size": size, "damping": damping} | fixed

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        held_back = valid.take(self.codec.targets.learnable(valid.targets)[: len(valid) * config.learn_valid])
        train, valid = super().prepare(train, valid, config)
        # Nearly every row can be fitted whatever its weight, so class weights act on the odds instead, in `finish`.
        self._log_weights = self.class_weights.log()
        self.class_weights.fill_(1)
        self.config = settled(self.config, self.codec.columns.texts_of(train.inputs))
        self.set_features(self.slots)
        self._learner = (SetLearner if self.of_sets else Learner)(self, config, train, held_back)
        return train, valid

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> list[int]:
        """The learner's own batches, which stay the same so that their features can be kept, in a new order."""
        return rng.permutation(self._learner.counted).tolist()

    def stepper(self, train: Examples, config: Any, hardware: Hardware) -> Stepper:
        return self._learner

    def finish(self, train: Examples, valid: Examples, config: Any) -> None:
        learner, learned = self._learner, self.table.clone()
        learner.add_bayes()
        mixing, bias = self.best_mixing(valid), self.bias.clone()
        self._mix(mixing)
        super().finish(train, valid, config)
        if self._log_weights.any():
            odds = self.all_logits(valid.inputs) * self.scale.item() + self._log_weights.numpy()
            self.record_held_out(softmax(odds), valid)
        if learner.held_back:
            before = learner.sample_logits()
            self.table.copy_(learned)
            self.bias.copy_(bias)
            learner.count(learner.held_back)
            steps = [*learner.held_back, *self.batches(train, config, np.random.default_rng(config.seed))]
            for step, batch in enumerate(steps):
                learner.step(batch, learning_rate(config, step, len(steps)), 1.0)
            learner.add_bayes()
            self._mix(mixing)
            learner.recalibrate(before, learner.sample_logits())
        self.bias.add_(self._log_weights / self.scale)
        del self._learner

    def _mix(self, mixing: tuple[np.ndarray, np.ndarray] | None) -> None:
        if mixing:
            matrix, shift = map(torch.from_numpy, mixing)
            self.table.copy_(self.table @ torch.block_diag(matrix, torch.ones(1, 1)))
            self.bias.copy_(self.bias @ matrix + shift)


class Batch(NamedTuple):
    targets: Ragged
    bags: Ragged
    """The features in each bag."""
    features: np.ndarray
    """Those that occur in the batch."""
    holders: Ragged
    """For each of `features`, the bags that hold it."""


class Learner:
    """Adagrad on just the features in a batch. The gradient is a sum over `holders`, as the logits are over `bags`."""

    _trust_in_bayes = 1.0

    def __init__(self, model: Ngram, config: NgramTraining, train: Examples, held_back: Examples) -> None:
        self._model, self._config, self._bags = model, config, len(model.features.gains)
        self._sources: list[tuple[Examples, np.ndarray]] = []
        """The rows of each batch."""
        first, self.held_back = self._cut(train), self._cut(held_back)
        self._cache: dict[int, Batch] = {}
        self._fewest = self._choose_features()
        self.counted = self._rows = 0
        self._counts = torch.zeros(len(model.table), model.classes)
        self._bayes = torch.empty_like(self._counts)
        self._squares = np.full(len(model.table), config.damping, np.float32)
        self._bias_squares = np.full(model.classes, _EPSILON, np.float32)
        self._start(train)
        self.count(first)

    def _start(self, train: Examples) -> None:
        shares = class_shares(train, self._model.classes)
        self._model.bias.copy_(torch.from_numpy(resting_bias(shares, self._config.margin)))
        # One row of a rare class would make each of its n-grams seem a sure sign. Equal classes give 2.
        self._smoothing = 2 * min(math.exp(-np.log(shares * len(shares)).mean()), 5) ** 2

    def _cut(self, examples: Examples) -> range:
        """Deal the rows out to new batches, and return the batches' numbers."""
        order = np.random.default_rng(self._config.seed).permutation(len(examples))
        count = math.ceil(len(order) / (self._config.batch_size or 64))
        self._sources += [(examples, order[start::count]) for start in range(count)]
        return range(len(self._sources) - count, len(self._sources))

    def _choose_features(self) -> int:
        """Keep the commonest slots that fit. Returns the fewest texts that a kept one occurs in."""
        model, hashed, room = self._model, {}, _CACHED_NGRAMS
        texts_with = np.zeros(1 << model.features.hasher.bits, np.int32)
        for number, (examples, rows) in enumerate(self._sources):
            slots = model.features.hasher(examples.inputs.take(rows))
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
        bags = self._model.features.of(slots or self._model.features.hasher(examples.inputs.take(rows)))
        return Batch(examples.targets.take(rows), bags, *inverted(bags))

    def count(self, numbers: range) -> None:
        """Add these batches to those that are learned from, and weigh the features by all of them."""
        for batch in map(self._batch, numbers):
            classes = batch.targets.values.repeat(self._bags).repeat(batch.bags.lengths)
            np.add.at(self._counts.numpy().ravel(), batch.bags.values * self._model.classes + classes, np.float32(1))
            self._rows += len(batch.targets)
        self.counted, self._counts[0] = numbers.stop, 0
        # Naive Bayes: the log of how much commoner a feature is in one class than in the average one. Smoothing by
        # the classes' shares keeps a small or empty class from seeming to own the features that it lacks.
        totals, texts_with = self._counts.sum(0) + 1, self._counts.sum(1)
        self._bayes = torch.mul(self._counts, totals.sum() / (self._smoothing * totals), out=self._bayes).add_(1).log_()
        self._bayes -= self._bayes.mean(1, keepdim=True)
        self._weigh(texts_with, self._leanings().sqrt())

    def _leanings(self) -> Tensor:
        """For each feature, the most that it speaks for or against any class."""
        return torch.maximum(self._bayes.amax(1), -self._bayes.amin(1))

    def _weigh(self, texts_with: Tensor, leanings: Tensor) -> None:
        rarity = ((self._rows * self._model.codec.columns.texts + 1) / (texts_with + 1)).log() + 1
        importance = rarity * leanings * (texts_with >= self._fewest)
        self._bayes *= importance[:, None]
        self._model.table[:, -1] = importance.square()

    def add_bayes(self) -> None:
        """Naive Bayes errs on other rows than the learned weights do, so their sum beats either."""
        weights, size = self._model.table[:, :-1], self._model.config.bayes * self._trust_in_bayes
        learned, counted = (
            float(torch.linalg.vector_norm(part, dim=1).square().sum()) for part in (weights, self._bayes)
        )
        weights.add_(self._bayes, alpha=size * math.sqrt(learned / counted) if counted else 0)

    def sample_logits(self) -> np.ndarray:
        """Of one batch of train."""
        return self._model.score(sum_bags(self._model.table.numpy(), self._batch(0).bags))[0]

    def recalibrate(self, before: np.ndarray, after: np.ndarray) -> None:
        """One more pass makes a model surer, not only better. The two are `sample_logits`."""
        old, new = (float(logits.std(1).mean()) + 1e-6 for logits in (before, after))
        self._model.scale.mul_(old / new)

    def _errors(self, logits: np.ndarray, targets: Ragged) -> tuple[np.ndarray, float]:
        """The gradient of the loss by the logits, and the loss."""
        right, smoothing = (np.arange(len(logits)), targets.values), self._config.label_smoothing
        logits[right] -= self._config.margin
        errors = softmax(logits)
        loss = -np.log(errors[right] + 1e-30).sum()
        errors[right] -= 1 - smoothing
        errors -= smoothing / self._model.classes
        return errors, loss

    def step(self, number: int, rate: float, progress: float) -> tuple[Tensor, int]:
        model, batch = self._model, self._batch(number)
        logits, scales = model.score(sum_bags(model.table.numpy(), batch.bags))
        errors, loss = self._errors(logits, batch.targets)
        by_bag = np.zeros((len(errors), self._bags, model.classes + 1), np.float32)  # The importances' column stays 0.
        by_bag[:, :, :-1] = errors[:, None] * scales[:, :, None]
        self._update(batch.features, sum_bags(by_bag.reshape(len(batch.bags), -1), batch.holders), rate)
        gradient = errors.sum(0)
        self._bias_squares += gradient**2
        model.bias.sub_(torch.from_numpy(gradient / np.sqrt(self._bias_squares)), alpha=0.2 * rate)
        return torch.tensor(loss), len(errors)

    def _update(self, features: np.ndarray, sums: np.ndarray, rate: float) -> None:
        """A weight's gradient is `sums` times its importance, and `table` holds the weight times that again."""
        table = self._model.table.numpy()
        rows = table.take(features, 0)
        squared_importance = rows[:, -1]
        squared_sums = np.einsum("fc,fc->f", sums, sums) / 2
        self._squares[features] = squares = self._squares.take(features) + squared_importance * squared_sums
        sizes = torch.from_numpy(squared_importance / np.sqrt(squares))[:, None]
        torch.from_numpy(rows).addcmul_(torch.from_numpy(sums), sizes, value=-rate)
        whole_row = f"V{table.strides[0]}"  # As single values, rows are written back several times faster.
        table.view(whole_row).put(features, rows.view(whole_row))

    def state(self) -> dict[str, Tensor]:
        return {"squares": torch.from_numpy(self._squares), "bias_squares": torch.from_numpy(self._bias_squares)}

    def restore(self, state: dict[str, Tensor]) -> None:
        self._squares, self._bias_squares = state["squares"].numpy(), state["bias_squares"].numpy()


class SetLearner(Learner):
    """Each label is a question of yes or no, and all are learned at once."""

    _trust_in_bayes = 0.5

    def _start(self, train: Examples) -> None:
        counts = np.bincount(train.targets.values, minlength=self._model.classes) + 0.5
        self._model.bias.copy_(torch.from_numpy(np.log(counts / (len(train) + 1 - counts))))
        self._texts_with = torch.zeros(len(self._counts))

    def count(self, numbers: range) -> None:
        model = self._model
        for batch in map(self._batch, numbers):
            truth = model.codec.targets.stacked(batch.targets).repeat(self._bags, 0).astype(np.float32)
            self._counts.numpy()[batch.features] += sum_bags(truth, batch.holders)
            self._texts_with.numpy()[batch.features] += batch.holders.lengths
            self._rows += len(batch.targets)
        self.counted, self._counts[0], self._texts_with[0] = numbers.stop, 0, 0
        # The log of how much likelier a label is with a feature than it is anyway.
        shares = (self._counts.sum(0) + 1) / (self._texts_with.sum() + 2)
        self._bayes = torch.div(self._counts, shares, out=self._bayes).add_(_USUAL_ROWS)
        self._bayes.div_(self._texts_with[:, None] + _USUAL_ROWS).log_()
        self._weigh(self._texts_with, self._leanings())

    def recalibrate(self, before: np.ndarray, after: np.ndarray) -> None:
        """Each label's logits keep their mean and their spread, on which its threshold rests."""
        ratio = (before.std(0) + 1e-6) / (after.std(0) + 1e-6)
        self._model.shift += self._model.scale * torch.from_numpy(before.mean(0) - ratio * after.mean(0))
        self._model.scale *= torch.from_numpy(ratio)

    def _errors(self, logits: np.ndarray, targets: Ragged) -> tuple[np.ndarray, float]:
        truth, smoothing = self._model.codec.targets.stacked(targets), self._config.label_smoothing
        logits[truth] -= self._config.margin
        errors = sigmoid(logits)
        loss = -np.log(np.where(truth, errors, 1 - errors) + 1e-30).sum()
        errors[truth] -= 1 - smoothing
        return errors - smoothing / 2, loss


MODEL = Ngram
