"""A linear classifier on the word and character n-grams that a text holds: the default for text.

A text is two *bags*, of word n-grams and of character n-grams. Each n-gram is hashed to a *slot*, and a slot that
training met is a *feature*, with an importance and a weight for each class. A bag is scaled to length 1 by its
features' importances, and the logits are the weighted sum over both bags.
"""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from textmill.classification.base.classifier import Classifier
from textmill.classification.ngram.hashing import Hasher, chunks
from textmill.classification.ngram.learning import Learner, sum_rows
from textmill.classification.ngram.settings import NgramConfig, NgramTraining, settled
from textmill.text.codec import Codec
from textmill.text.ragged import Examples, Ragged
from textmill.training.hardware import Hardware
from textmill.training.optimizers import learning_rate

_GAINS = np.array([1.0, 1.4], np.float32)  # Of the word bag and the character bag.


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
        sums = [sum_rows(self.table, self.features(self.hasher(texts))) for texts in chunks(inputs)]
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
        self.config = settled(self.config, train.inputs.values)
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


MODEL = Ngram
