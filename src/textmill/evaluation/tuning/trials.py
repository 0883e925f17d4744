"""Training a run with other settings, and scoring it on rows that it has not learned. None is a test row."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from textmill.config import parse
from textmill.evaluation.bleu import Chrf, is_unspaced, plain_bleu
from textmill.evaluation.bootstrap import Score
from textmill.evaluation.f1 import f1_statistics, macro_f1
from textmill.evaluation.tuning.history import Settings, with_settings
from textmill.models.base.hardware import Hardware, tune_process
from textmill.models.base.model import Model
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.label_sets import LabelSetSettings
from textmill.runtime.labelling import LabelPredictor, LabelSettings
from textmill.serving.loading import load_predictor
from textmill.sources.folds import Fold
from textmill.sources.rows import read_column
from textmill.tasks.settings import TrainConfig
from textmill.training.fit import Data, Supervision, fit
from textmill.training.saving import save_bundle

_MOST_PROBABILITIES = 20_000_000


class Scored(NamedTuple):
    merit: float
    """What the search raises. It follows the headline score, with less noise."""
    statistics: np.ndarray
    """Of each row, for the headline score."""


@dataclass
class Trials(ABC):
    kind: type[Model]
    entry: Mapping[str, Any]
    """The run's `model` and `train`, and in `evaluate` its predictor's settings."""
    data: Data
    tokens: Path
    own_code: Mapping[str, bytes]
    seed: int
    folds: list[Fold]
    """Of the training rows."""

    @property
    @abstractmethod
    def score(self) -> Score: ...

    @property
    @abstractmethod
    def most_rows(self) -> int:
        """That one model is scored on."""

    @abstractmethod
    def judge(self, model: Any, config: Any, split: str, rows: np.ndarray) -> Scored: ...

    def on_valid(self, settings: Settings) -> Scored:
        rows = np.random.default_rng(0).permutation(len(self.data.valid))[: self.most_rows]
        return self.judge(*self._fit(settings, self.data), "valid", np.sort(rows))

    def on_fold(self, settings: Settings, fold: int) -> Scored:
        """With a seed and on rows that had no part in the choice of these settings."""
        learned, scored = self.folds[fold]
        data = self.data._replace(train=self.data.train.take(learned))
        trained = self._fit(settings | {"train.seed": (self.seed + 1 + fold) % 2**32}, data)
        rows = np.random.default_rng(0).permutation(scored)[: self.most_rows]
        return self.judge(*trained, "train", np.sort(rows))

    def _fit(self, settings: Settings, data: Data) -> tuple[Model, TrainConfig]:
        configs = []

        def supervise(model: Model, config: TrainConfig, hardware: Hardware) -> Supervision:
            configs.append(config)
            tune_process(hardware)
            return Supervision(lambda figures, epoch: None)  # With a log, a slow epoch shows its progress.

        unlearned = {"train.learn_valid": False} if "learn_valid" in self.kind.Training.model_fields else {}
        return fit(self.kind, with_settings(self.entry, settings | unlearned), data, supervise).model, configs[0]


class LabelTrials(Trials):
    """The merit is 1 less half the Brier score. Rows count as much as `train.class_weights` says."""

    @property
    def score(self) -> Score:
        return lambda sums: float(sums[0] / sums[1])

    @property
    def most_rows(self) -> int:
        return max(1, _MOST_PROBABILITIES // len(self.data.codec.targets))

    def judge(self, model: Any, config: Any, split: str, rows: np.ndarray) -> Scored:
        examples: Examples = getattr(self.data, split).take(rows)
        table, classes = model.probabilities(examples.inputs), examples.targets.values
        own = np.where(classes >= 0, table[np.arange(len(table)), classes], 0)  # A class may be missing from train.
        weights = self._weights(config.class_weights, model.codec.targets.names)[classes]
        merit = np.average(own + (1 - np.einsum("rc,rc->r", table, table)) / 2, weights=weights)
        settings = parse(LabelSettings, self.entry["evaluate"], "evaluate").model_copy(update={"precision": None})
        chosen = LabelPredictor(model.codec, [], settings).decide(table)
        return Scored(float(merit), np.column_stack([(chosen == classes) * weights, weights]))

    def _weights(self, given: str | dict[str, float], names: list[str]) -> np.ndarray:
        """By class, and last for the class -1."""
        if given == "balanced":
            return 1 / np.bincount(self.data.train.targets.values, minlength=len(names) + 1).clip(1)
        return np.array([given.get(name, 1.0) if isinstance(given, dict) else 1.0 for name in names] + [1.0])


class LabelSetTrials(LabelTrials):
    """The merit is the mean over the labels of the Brier skill, so that a rare label counts as it does in macro-F1."""

    @property
    def score(self) -> Score:
        return macro_f1

    def judge(self, model: Any, config: Any, split: str, rows: np.ndarray) -> Scored:
        examples: Examples = getattr(self.data, split).take(rows)
        table, truth = model.probabilities(examples.inputs), model.codec.targets.stacked(examples.targets)
        shares = (truth.sum(0) + 1) / (len(truth) + 2)  # These rows may all lack a label, or all have it.
        skills = 1 - np.square(table - truth).mean(0) / (shares * (1 - shares))
        settings = parse(LabelSetSettings, self.entry["evaluate"], "evaluate")
        thresholds = settings.thresholds(model.thresholds, model.codec.targets.names)
        return Scored(float(skills.mean()), f1_statistics(truth, table > thresholds))


class TranslationTrials(Trials):
    """The merit is chrF. A model is saved and loaded, so that it translates as it would when served."""

    @property
    def score(self) -> Score:
        return plain_bleu(False).score

    @property
    def most_rows(self) -> int:
        return 1000

    def judge(self, model: Any, config: Any, split: str, rows: np.ndarray) -> Scored:
        wanted, table = set(rows.tolist()), self.tokens / f"{split}.parquet"
        inputs, references = (
            [text for at, text in enumerate(read_column(table, name)) if at in wanted] for name in ("input", "target")
        )
        with TemporaryDirectory(prefix="textmill-") as scratch:
            save_bundle(model, Path(scratch), self.own_code)
            outputs = load_predictor([open_bundle(Path(scratch))], self.entry["evaluate"]).answer(inputs)[0]
        chrf, bleu = Chrf(), plain_bleu(is_unspaced(references))
        return Scored(chrf.score(chrf.statistics(outputs, references).sum(0)), bleu.statistics(outputs, references))


TRIALS: dict[str, type[Trials]] = {
    "classification": LabelTrials,
    "multilabel": LabelSetTrials,
    "translation": TranslationTrials,
}
