"""A linear classifier on the word and character n-grams that a text holds: the default for text.

A text is two *bags*, of word n-grams and of character n-grams. Each n-gram is hashed to a *slot*, and a slot that
training met is a *feature*, with an importance and a weight for each class. A bag is scaled to length 1 by its
features' importances, and the logits are the weighted sum over both bags.
"""

import math
import unicodedata
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from textmill.classification.base.calibration import softmax
from textmill.classification.base.classifier import Classifier, ClassifierTraining
from textmill.text.codec import Codec
from textmill.text.ragged import Examples, Ragged
from textmill.training.hardware import Hardware
from textmill.training.model import ModelConfig
from textmill.training.optimizers import learning_rate

Order = Annotated[int, Field(ge=1, le=8)]
_MIX = np.uint32(0x9E3779B1)  # Odd, so that it has an inverse modulo 2**32.
_GAINS = np.array([1.0, 1.4], np.float32)  # Of the word bag and the character bag.
_EPSILON = 3.0  # Adagrad's sum of squares starts here, so that a rare feature takes plain gradient steps.
_MOST_WEIGHTS = 24_000_000
_CACHED_NGRAMS = 40_000_000  # About 12 bytes each.


class NgramConfig(ModelConfig):
    words: Order = 2
    """The longest word n-gram."""
    characters: tuple[Order, Order] | None = None
    """The shortest and longest character n-gram. By default 3 to 5, or 1 to 3 where a character is a syllable."""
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
    learn_valid: bool = True
    """After calibration, learn the validation rows too, in one more pass over all rows."""
    optimizer: Literal["adagrad"] = "adagrad"
    weight_decay: float = Field(0.0, ge=0, le=0)
    clip: None = None
    batch_tokens: None = None


class Hasher:
    """Finds the slots of many texts at once, with no loop over texts or tokens."""

    def __init__(self, characters: Sequence[str], config: NgramConfig) -> None:
        self.bits, self._words, self._orders = config.bits or 16, config.words, config.characters or (3, 5)
        self._spaces = config.spaces is not False
        self._codes = np.array([_code(character) for character in characters], np.uint32)

    def __call__(self, texts: Ragged) -> Ragged:
        """Rows 2i and 2i + 1 are the slots in text i's word bag and character bag, each slot once."""
        # The texts stand in one line, with so many spaces between them that no n-gram touches two.
        gap = max(self._orders[1], self._words, 2) - 1
        spans = texts.lengths + gap
        gaps = (np.cumsum(spans) - spans)[:, None] + np.arange(gap)
        size = len(texts.values) + gaps.size
        inside = np.ones(size, bool)
        inside[gaps] = False
        line = np.zeros(size + gap, np.uint32)
        line[:size][inside] = self._codes.take(texts.values)
        # A key is a bag's number followed by a slot, so one sort groups the keys by bag and brings repeats together.
        bounds = _shifted(np.arange(2 * len(texts) + 1), self.bits)
        bags, drop = np.repeat(bounds[:-1:2], spans), 32 - self.bits
        starts, words = self._split_words(line, np.append(gaps[:, : max(self._words - 1, 1)], size))
        word_bags = bags.take(starts[:-1])
        keys = [word_bags | hashes >> drop for hashes in _roll(words, len(word_bags), 1, self._words, seed=1)]
        if not self._spaces:
            kept = np.flatnonzero((line[:size] != 0) | ~inside)
            line, bags = np.append(line.take(kept), line[size:]), bags.take(kept)
        bags |= 1 << self.bits
        keys += [bags | hashes >> drop for hashes in _roll(line, len(bags), *self._orders, seed=2)]
        found = np.concatenate(keys)
        found.sort()
        found = found[_first_of_run(found)]
        return Ragged(_low_bits(found, self.bits), found.searchsorted(bounds))

    def _split_words(self, line: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each word starts, and its hash. A word is a run of letters, another sign, or a mark between texts."""
        letter = (line & 1).astype(bool)
        begins = line != 0
        begins[1:] &= ~(letter[1:] & letter[:-1])
        begins[marks] = True
        starts = np.flatnonzero(begins)
        # A word's hash is the sum of code * MIX**place. One running sum gives all, and the spaces in it add 0.
        powers, inverses = _powers(len(line).bit_length())
        sums = np.cumsum(line * powers[: len(line)], dtype=np.uint32).take(starts - 1)
        hashes = np.zeros(len(starts) + self._words, np.uint32)
        hashes[1 : len(starts) - 1] = (sums[2:] - sums[1:-1]) * inverses.take(starts[1:-1])
        return starts, hashes


def _code(character: str) -> int:
    """A scrambled number for a character in either case: 0 for the space, and odd for what can be part of a word."""
    if character == " ":
        return 0
    letter = len(character) > 1 or unicodedata.category(character)[0] in "LMN"  # `<unk>` counts as a letter.
    return (zlib.crc32(character.lower().encode("utf-8", "surrogatepass")) * int(_MIX)) % 2**32 & ~3 | 2 | letter


def _roll(codes: np.ndarray, count: int, shortest: int, longest: int, seed: int) -> Iterator[np.ndarray]:
    """For each length, the hashes of the n-grams that start at the first `count` places."""
    hashes: Any = np.uint32(seed)
    for length in range(1, longest + 1):
        hashes = hashes + codes[length - 1 : length - 1 + count]
        hashes *= _MIX
        if length >= shortest:
            yield hashes


@cache
def _powers(bits: int) -> list[np.ndarray]:
    return [np.full(1 << bits, base, np.uint32).cumprod(dtype=np.uint32) for base in (_MIX, pow(int(_MIX), -1, 2**32))]


def _shifted(numbers: np.ndarray, bits: int) -> np.ndarray:
    """`numbers << bits`, in 32 bits where they fit, which sort twice as fast."""
    fits = int(numbers.max(initial=0)) << bits < 2**32
    return np.left_shift(numbers.astype(np.uint32 if fits else np.uint64), bits)


def _low_bits(keys: np.ndarray, bits: int) -> np.ndarray:
    return (keys & (1 << bits) - 1).astype(np.uint32, copy=False).view(np.int32)


def _first_of_run(ordered: np.ndarray) -> np.ndarray:
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def _sum_rows(table: Tensor, bags: Ragged) -> Tensor:
    """For each bag, the sum of the rows of `table` that it names."""
    return torch.embedding_bag(table, torch.from_numpy(bags.values), torch.from_numpy(bags.offsets[:-1]).int())[0]


class Ngram(Classifier):
    reads = ("characters",)
    Config = NgramConfig
    Training = NgramTraining
    uses_autograd = False
    slots: Tensor

    def __init__(self, config: NgramConfig, codec: Codec) -> None:
        super().__init__(config, codec)
        self.hasher = Hasher(codec.inputs.tokens, config)
        self.bias = nn.Parameter(torch.zeros(self.classes), requires_grad=False)
        self.set_features(torch.zeros(0, dtype=torch.int32))

    def set_features(self, slots: Tensor) -> None:
        """Feature 0 stands for every slot that is not listed, and weighs nothing."""
        self.register_buffer("slots", slots)
        self._feature_of = torch.zeros(1 << self.hasher.bits, dtype=torch.int32)
        self._feature_of[slots] = torch.arange(1, len(slots) + 1, dtype=torch.int32)
        self.table = nn.Parameter(torch.zeros(len(slots) + 1, self.classes + 1), requires_grad=False)
        """For each feature, its weights times its importance, and last its importance squared."""

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        self.set_features(state_dict["slots"].clone())
        return super().load_state_dict(state_dict, strict, assign)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """It stays on the CPU, where its hashing is."""
        return self

    def features(self, slots: Ragged) -> Ragged:
        return Ragged(self._feature_of.index_select(0, torch.from_numpy(slots.values)).numpy(), slots.offsets)

    def score(self, sums: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """From the bags' sums of `table`: the logits, and the (texts, 2) factors that scaled the bags."""
        pairs = sums.numpy().reshape(-1, 2, self.classes + 1)
        scales = _GAINS / np.sqrt(pairs[:, :, -1] + 1)  # The 1 keeps a bag of nothing much from counting in full.
        return np.einsum("tbc,tb->tc", pairs[:, :, :-1], scales) + self.bias.numpy(), scales

    def all_logits(self, inputs: Ragged) -> np.ndarray:
        sums = [_sum_rows(self.table, self.features(self.hasher(texts))) for texts in _chunks(inputs)]
        return self.score(torch.cat(sums or [self.table[:0]]))[0]

    def defaults(self, train: Examples) -> dict[str, Any]:
        rows = len(train)
        size = min(math.ceil(rows / 16), 4096, max(1, 1_000_000 * rows // (len(train.inputs.values) + 1)))
        epochs = 2 if rows >= 500 * self.classes else 4
        lr = round(4 * min(1, (10_000 / rows) ** 0.25), 1)
        return {"lr": lr, "epochs": epochs, "batch_size": size, "warmup": 0.0, "device": "cpu", "precision": "float32"}

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        held_back = valid.take(np.flatnonzero((valid.targets.values >= 0) & config.learn_valid))
        train, valid = super().prepare(train, valid, config)
        # Nearly every row can be fitted whatever its weight, so class weights act on the odds instead, in `finish`.
        self._log_weights = self.class_weights.log()
        self.class_weights.fill_(1)
        self.config = _settled(self.config, train.inputs.values)
        self.hasher = Hasher(self.codec.inputs.tokens, self.config)
        self._learner = Learner(self, config, train, held_back)
        return train, valid

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> list[np.ndarray]:
        """The batches stay the same, so that their features can be kept. Each stands here as its number."""
        return list(rng.permutation(self._learner.counted)[:, None])

    def stepper(self, train: Examples, config: Any, hardware: Hardware) -> "Learner":
        return self._learner

    def finish(self, train: Examples, valid: Examples, config: Any) -> None:
        learner, learned = self._learner, self.table.clone()
        learner.add_bayes()
        super().finish(train, valid, config)
        if learner.held_back:
            self.table.copy_(learned)
            learner.count(learner.held_back)
            steps = [
                *np.array(learner.held_back)[:, None],
                *self.batches(train, config, np.random.default_rng(config.seed)),
            ]
            for step, batch in enumerate(steps):
                learner.step(batch, learning_rate(config, step, len(steps)), 1.0)
            learner.add_bayes()
        self.bias.add_(self._log_weights / self.scale)
        del self._learner


def _settled(config: NgramConfig, ids: np.ndarray) -> NgramConfig:
    """With the settings that were left out chosen to suit these characters."""
    counts = np.bincount(ids[:: 1 + len(ids) // 50_000])
    shares = counts[counts > 0] / counts.sum()
    syllabic = -(shares @ np.log2(shares)) > 6  # An alphabet carries 4 to 5 bits a character, and Korean over 7.
    bits = min(max(len(ids).bit_length() + 1, 20), 22)
    chosen = {"characters": (1, 3) if syllabic else (3, 5), "spaces": not syllabic, "bits": bits}
    return config.model_copy(update={key: value for key, value in chosen.items() if getattr(config, key) is None})


def _chunks(texts: Ragged) -> Iterator[Ragged]:
    """Runs of at most 500 texts, whose keys fit in 32 bits and in the processor's cache."""
    offsets = texts.offsets
    work = offsets + 40 * np.arange(len(offsets))
    cuts = sorted({*work.searchsorted(np.arange(0, work[-1], 20_000)).tolist(), len(texts)})
    for start, end in pairwise(cuts):
        yield Ragged(texts.values[offsets[start] : offsets[end]], offsets[start : end + 1] - offsets[start])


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
    keys = _shifted(bags.values, bits)
    keys |= np.repeat(np.arange(len(bags), dtype=keys.dtype), bags.lengths)
    keys.sort()
    starts = np.flatnonzero(_first_of_run(keys >> bits))
    holders = Ragged(_low_bits(keys, bits), np.append(starts, len(keys)).astype(np.int32))
    return Batch(classes, bags, (keys.take(starts) >> bits).astype(np.int64), holders)


class Learner:
    """Adagrad on just the features in a batch. The gradient is a sum over `holders`, as the logits are over `bags`."""

    def __init__(self, model: Ngram, config: NgramTraining, train: Examples, held_back: Examples) -> None:
        self._model, self._config = model, config
        self._sources: list[tuple[Examples, np.ndarray]] = []
        """The rows of each batch."""
        first, self.held_back = self._cut(train), self._cut(held_back)
        self._cache: dict[int, Batch] = {}
        self._fewest = self._choose_features()
        self.counted = self._rows = 0
        self._counts = torch.zeros(len(model.table), model.classes)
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
        self._bayes = (self._counts * (totals.sum() / (2 * totals))).add_(1).log_()
        self._bayes -= self._bayes.mean(1, keepdim=True)
        rarity = ((self._rows + 1) / (texts_with + 1)).log() + 1
        importance = rarity * self._bayes.abs().amax(1).sqrt() * (texts_with >= self._fewest)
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
        logits, scales = model.score(_sum_rows(model.table, batch.bags))
        right = np.arange(len(logits)), batch.classes
        logits[right] -= self._config.margin
        errors = softmax(logits)
        loss = -np.log(errors[right] + 1e-30).sum()
        errors[right] -= 1 - smoothing
        errors -= smoothing / model.classes
        by_bag = np.zeros((len(errors), 2, model.classes + 1), np.float32)  # The importances' column stays 0.
        by_bag[:, :, :-1] = errors[:, None] * scales[:, :, None]
        self._update(batch.features, _sum_rows(torch.from_numpy(by_bag).flatten(0, 1), batch.holders), rate)
        gradient = errors.sum(0)
        self._bias_squares += gradient**2
        model.bias.sub_(torch.from_numpy(gradient / np.sqrt(self._bias_squares)), alpha=0.2 * rate)
        return torch.tensor(loss), len(errors)

    def _update(self, features: np.ndarray, sums: Tensor, rate: float) -> None:
        """A weight's gradient is `sums` times its importance, and `table` holds the weight times that again."""
        table = self._model.table.numpy()
        rows = table.take(features, 0)
        squared_importance = rows[:, -1]
        squared_sums = (sums.square() @ torch.full((sums.shape[1],), 0.5)).numpy()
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


MODEL = Ngram
