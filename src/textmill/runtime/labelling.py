"""Predicting with a classifier."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import Field, model_validator

from textmill.config import Config, choose
from textmill.errors import UserError
from textmill.runtime.abstaining import UnreachedPrecision, read_tradeoff
from textmill.runtime.cells import BadNumber
from textmill.runtime.codecs.codec import LabelCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.explaining import MOST_EXPLAINED, find_reasons
from textmill.runtime.inputs import checked_texts
from textmill.runtime.predictor import Candidate, Explanation, Prediction, Predictor, Reason
from textmill.runtime.records import split_row

_BLOCK = 4096
_BLOCK_CHARACTERS = 2_000_000


class LabelEngine(Protocol):
    def probabilities(self, inputs: Ragged) -> np.ndarray:
        """(rows, classes), calibrated."""


class AnswerSettings(Config):
    precision: float | None = Field(None, ge=0, le=1)
    """Answer only where so large a share of the answers is right. 0 answers all."""


class LabelSettings(AnswerSettings):
    threshold: float | None = Field(None, ge=0, le=1)
    """With two classes, answer `positive` when its probability exceeds this. By default the likelier class wins."""
    positive: str | None = Field(None, coerce_numbers_to_str=True)
    """By default the second of the two classes in sorted order."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.precision and self.threshold is not None:
            raise ValueError("precision chooses its own threshold; remove threshold, or set precision to 0")
        return self


class Labeller(Predictor):
    """What predictors of a class and of a set of labels share. Several models vote with their mean probabilities."""

    too_long_fate = "read only up to it"
    unsure: ClassVar[str] = ""
    """The answer under the `cutoff`."""
    _dtype: ClassVar[type] = np.float32
    codec: LabelCodec
    settings: AnswerSettings

    def __init__(
        self,
        codec: LabelCodec,
        engines: Sequence[LabelEngine],
        settings: Any,
        key: str = "evaluate",
        bundles: Sequence[Path] = (),
    ) -> None:
        """`bundles`, the folders that the engines came from, hold what was found on the validation rows."""
        self.codec, self._engines, self.settings = codec, engines, settings
        self.labels: list[str] = self.codec.targets.names
        self._settle(key, bundles)
        self.cutoff = 0.0
        """The least probability that an answer needs."""
        if settings.precision:
            held_out = read_tradeoff(bundles, f"{key}.precision")
            self.cutoff = held_out.cutoff(settings.precision)
            self.shortfall = held_out.shortfall(settings.precision, self.unsure) if self.cutoff == math.inf else ""

    def probabilities(self, texts: Iterable[Any]) -> np.ndarray:
        """(texts, `labels`), calibrated."""
        table, too_long = self._read(checked_texts(texts, self.codec.schema))
        self._warn_too_long(int(too_long.sum()))
        return table

    def best(self, probabilities: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Each row's answer and its probability, even where that is under the `cutoff`."""
        raise NotImplementedError

    def belief(self, probabilities: np.ndarray, targets: Sequence[str]) -> np.ndarray:
        """How likely each row's given target is."""
        raise NotImplementedError

    def _settle(self, key: str, bundles: Sequence[Path]) -> None:
        """Check the settings against the labels, and derive the rule that decides."""
        raise NotImplementedError

    def _log_odds(self, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Of one label for each row."""
        raise NotImplementedError

    def _explainable(self, texts: Iterable[Any]) -> list[str]:
        if self.codec.schema.numeric:
            raise UserError("only a classifier of text can explain its answers, and this model reads numbers")
        return checked_texts(texts, self.codec.schema)

    def _reasons(self, asked: Sequence[tuple[str, str]]) -> Iterator[tuple[Reason, ...]]:
        """For each text and label."""
        # Taking out a word must not let in text that the model never read.
        schema, read = (
            self.codec.schema,
            self.max_length if self.codec.tokenize.kind == "characters" else MOST_EXPLAINED,
        )
        parts, share = [], max(min(read, MOST_EXPLAINED) // schema.texts, 1)
        for cells in (split_row(text, schema) for text, _ in asked):
            texts, features = cells[: schema.texts], cells[schema.texts :]
            parts.append(("\t".join(text[:share] for text in texts), "\t".join(["", *features])))
        labels = [self.codec.targets.ids[label] for _, label in asked]
        return iter(find_reasons(parts, labels, lambda trials, own: self._log_odds(self._read(trials)[0], own)))

    def _warn_of_shortfall(self, texts: list[str]) -> None:
        if self.shortfall and texts:
            warnings.warn(self.shortfall, UnreachedPrecision, stacklevel=1)

    def _answer(self, texts: list[str]) -> tuple[list[str], list[int]]:
        self._warn_of_shortfall(texts)
        answers: list[str] = []
        cut: list[int] = []
        for start in range(0, len(texts), _BLOCK):
            table, too_long = self._read(texts[start : start + _BLOCK], start)
            best, scores = self.best(table)
            for row in np.flatnonzero(scores < np.float64(self.cutoff)).tolist():
                best[row] = self.unsure
            answers += best
            cut += (start + np.flatnonzero(too_long)).tolist()
        return answers, cut

    def _read(self, texts: list[str], start: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and which texts were too long to be read whole. `start` texts came before these."""
        table: np.ndarray = np.zeros((len(texts), len(self.labels)), self._dtype)
        too_long = np.zeros(len(texts), bool)
        for block in _blocks(texts, 0, len(texts)):
            try:
                ids = self.codec.encode(texts[block])
            except BadNumber as error:
                error.row += start + block.start
                raise
            too_long[block] = ids.lengths > self.codec.max_length
            for engine in self._engines:
                table[block] += engine.probabilities(ids.trimmed(self.codec.max_length))
        return table / len(self._engines), too_long


class LabelPredictor(Labeller):
    task = "classification"
    settings: LabelSettings

    def _settle(self, key: str, bundles: Sequence[Path]) -> None:
        if self.settings.threshold is not None and len(self.labels) != 2:
            raise UserError(f"{key}.threshold: needs two classes, but this model has {len(self.labels)}")
        named = self.labels[-1] if self.settings.positive is None else self.settings.positive
        self.positive = self.labels.index(choose(named, self.labels, f"{key}.positive"))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The chosen class of each row, as its position in `labels`, even where it is under the `cutoff`."""
        if self.settings.threshold is None:
            return probabilities.argmax(1)
        return np.where(probabilities[:, self.positive] > self.settings.threshold, self.positive, 1 - self.positive)

    def answered(self, probabilities: np.ndarray) -> np.ndarray:
        """Which rows are sure enough to get an answer."""
        return probabilities.max(1) >= np.float64(self.cutoff) if self.cutoff else np.ones(len(probabilities), bool)

    def best(self, probabilities: np.ndarray) -> tuple[list[str], np.ndarray]:
        chosen = self.decide(probabilities)
        return [self.labels[index] for index in chosen.tolist()], probabilities[np.arange(len(chosen)), chosen]

    def belief(self, probabilities: np.ndarray, targets: Sequence[str]) -> np.ndarray:
        """A class that the model never met is not wrong for that. It gets all that the best guess leaves over."""
        given = self.codec.targets.encode(targets).values
        return np.where(given >= 0, probabilities[np.arange(len(given)), given], 1 - probabilities.max(1))

    def explain(self, texts: Iterable[Any], top: int = 1) -> list[Explanation]:
        texts = self._explainable(texts)
        predictions = self.rank(texts, top)
        found = self._reasons([(text, one.text) for text, one in zip(texts, predictions, strict=True) if one.text])
        return [Explanation(**vars(one), words=next(found) if one.text else ()) for one in predictions]

    def _log_odds(self, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Against the sum of the other classes, which still moves when the label's own probability has rounded to 1."""
        table, own = probabilities.astype(np.float64) + 1e-45, labels[:, None] == np.arange(len(self.labels))
        return np.log(table[own] / table.sum(1, where=~own))

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        self._warn_of_shortfall(texts)
        table, too_long = self._read(texts)
        keys = -table
        keys[np.arange(len(table)), self.decide(table)] = -np.inf  # Under a threshold it may be the less likely.
        orders, predictions = np.argsort(keys, kind="stable")[:, :top].tolist(), []
        for row, order, sure, cut in zip(table, orders, self.answered(table).tolist(), too_long.tolist(), strict=True):
            best = tuple(Candidate(self.labels[index], float(row[index])) for index in order)
            predictions.append(Prediction(best[0].text if sure else "", best[0].score, best if sure else (), cut))
        return predictions


def _blocks(texts: list[str], start: int, end: int) -> Iterator[slice]:
    """Halves the rows until encoding a block takes little memory, however long its texts are."""
    if end - start <= 1 or (end - start <= _BLOCK and sum(map(len, texts[start:end])) <= _BLOCK_CHARACTERS):
        yield slice(start, end)
    else:
        yield from _blocks(texts, start, (start + end) // 2)
        yield from _blocks(texts, (start + end) // 2, end)
