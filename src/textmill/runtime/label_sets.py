"""Predicting a set of labels: each label that is likelier than its own threshold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from textmill.config import choose
from textmill.runtime.calibration import log_odds
from textmill.runtime.codecs.labels import UNSURE, LabelSets, split_labels
from textmill.runtime.labelling import AnswerSettings, Labeller
from textmill.runtime.predictor import Candidate, Explanation, Prediction, Reason
from textmill.runtime.thresholds import read_thresholds, set_probability

Probability = Annotated[float, Field(ge=0, le=1)]


class LabelSetSettings(AnswerSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    threshold: Probability | dict[str, Probability] | None = None
    """For every label, or for those named. By default each has the one that was chosen on the validation rows."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.precision and self.threshold is not None:
            raise ValueError("precision holds only for the model's own thresholds; remove threshold, or precision")
        return self

    def thresholds(self, own: np.ndarray, labels: list[str], key: str = "evaluate") -> np.ndarray:
        """For each of `labels`: the one that is set here, or else the model's `own`."""
        chosen = own.copy()
        if isinstance(self.threshold, dict):
            for label, threshold in self.threshold.items():
                chosen[labels.index(choose(label, labels, f"{key}.threshold"))] = threshold
        elif self.threshold is not None:
            chosen[:] = self.threshold
        return chosen


@dataclass(frozen=True)
class SetPrediction(Prediction):
    """Its `text` is the set as it is written, its `score` is the probability that the whole set is right, and its
    `candidates` are the likeliest single labels, whether or not they are in the set."""

    labels: tuple[str, ...] | None = None
    """Empty if no label applies, and None if the model is not sure enough for its `precision`."""


@dataclass(frozen=True)
class LabelReason(Reason):
    label: str
    """The one that the word speaks for."""


@dataclass(frozen=True)
class SetExplanation(SetPrediction, Explanation):
    """Its `words` are each a `LabelReason`, label by label."""


class LabelSetPredictor(Labeller):
    task = "multilabel"
    unsure = UNSURE
    _dtype = np.float64
    settings: LabelSetSettings

    def _settle(self, key: str, bundles: Sequence[Path]) -> None:
        self.sets = LabelSets(self.labels)
        self.thresholds = self.settings.thresholds(read_thresholds(bundles, self.labels), self.labels, key)
        """For each of `labels`."""

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """(rows, `labels`): whether the row gets the label, even where the set is under the `cutoff`."""
        return probabilities > self.thresholds

    def best(self, probabilities: np.ndarray) -> tuple[list[str], np.ndarray]:
        chosen = self.decide(probabilities)
        return self.sets.written(chosen), set_probability(probabilities, chosen)

    def belief(self, probabilities: np.ndarray, targets: Sequence[str]) -> np.ndarray:
        """Of the least likely part of each set: a label that it has, or the lack of one."""
        return np.where(self.sets.table(targets), probabilities, 1 - probabilities).min(1)

    def _log_odds(self, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return log_odds(probabilities[np.arange(len(labels)), labels])

    def explain(self, texts: Iterable[Any], top: int = 1) -> list[Explanation]:
        texts = self._explainable(texts)
        predictions = self.rank(texts, top)
        sets = [() if one.text == UNSURE else split_labels(one.text) for one in predictions]
        asked = [(text, label) for text, labels in zip(texts, sets, strict=True) for label in labels]
        found = self._reasons(asked)
        words = [tuple(LabelReason(**vars(word), label=label) for label in one for word in next(found)) for one in sets]
        return [SetExplanation(**vars(one), words=own) for one, own in zip(predictions, words, strict=True)]

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        self._warn_of_shortfall(texts)
        table, too_long = self._read(texts)
        answers, scores = self.best(table)
        orders, predictions = np.argsort(-table, kind="stable")[:, :top].tolist(), list[Prediction]()
        for row, (answer, score, cut) in enumerate(zip(answers, scores.tolist(), too_long.tolist(), strict=True)):
            if score < self.cutoff:
                predictions.append(SetPrediction(UNSURE, score, (), cut))
            else:
                likeliest = tuple(Candidate(self.labels[index], float(table[row, index])) for index in orders[row])
                predictions.append(SetPrediction(answer, score, likeliest, cut, tuple(split_labels(answer))))
        return predictions
