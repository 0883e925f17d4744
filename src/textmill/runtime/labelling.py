"""Predicting with a classifier."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from pydantic import Field, model_validator

from textmill.config import Config, choose
from textmill.errors import UserError
from textmill.runtime.abstaining import UnreachedPrecision, read_tradeoff
from textmill.runtime.cells import BadNumber
from textmill.runtime.codecs.codec import LabelCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.explaining import find_reasons
from textmill.runtime.inputs import checked_texts
from textmill.runtime.predictor import Candidate, Explanation, Prediction, Predictor

_BLOCK = 4096
_BLOCK_CHARACTERS = 2_000_000


class LabelEngine(Protocol):
    def probabilities(self, inputs: Ragged) -> np.ndarray:
        """(rows, classes), calibrated."""


class LabelSettings(Config):
    threshold: float | None = Field(None, ge=0, le=1)
    """With two classes, answer `positive` when its probability exceeds this. By default the likelier class wins."""
    positive: str | None = Field(None, coerce_numbers_to_str=True)
    """By default the second of the two classes in sorted order."""
    precision: float | None = Field(None, ge=0, le=1)
    """Answer only where so large a share of the answers is right. Elsewhere the answer is empty. 0 answers all."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.precision and self.threshold is not None:
            raise ValueError("precision chooses its own threshold; remove threshold, or set precision to 0")
        return self


class LabelPredictor(Predictor):
    """Several models vote with the mean of their probabilities."""

    task = "classification"
    too_long_fate = "read only up to it"
    codec: LabelCodec
    settings: LabelSettings

    def __init__(
        self,
        codec: LabelCodec,
        engines: Sequence[LabelEngine],
        settings: LabelSettings,
        key: str = "evaluate",
        bundles: Sequence[Path] = (),
    ) -> None:
        """Only a `precision` needs `bundles`, the folders that the engines came from."""
        self.codec, self._engines, self.settings = codec, engines, settings
        self.labels: list[str] = self.codec.targets.names
        if settings.threshold is not None and len(self.labels) != 2:
            raise UserError(f"{key}.threshold: needs two classes, but this model has {len(self.labels)}")
        named = self.labels[-1] if settings.positive is None else settings.positive
        self.positive = self.labels.index(choose(named, self.labels, f"{key}.positive"))
        self.cutoff = 0.0
        """The least probability that an answer needs."""
        if settings.precision:
            held_out = read_tradeoff(bundles, f"{key}.precision")
            self.cutoff = held_out.cutoff(settings.precision)
            self.shortfall = held_out.shortfall(settings.precision) if self.cutoff == math.inf else ""

    def probabilities(self, texts: Iterable[Any]) -> np.ndarray:
        """(texts, `labels`), calibrated."""
        table, too_long = self._read(checked_texts(texts, self.codec.schema))
        self._warn_too_long(int(too_long.sum()))
        return table

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The chosen class of each row, as its position in `labels`, even where it is under the `cutoff`."""
        if self.settings.threshold is None:
            return probabilities.argmax(1)
        return np.where(probabilities[:, self.positive] > self.settings.threshold, self.positive, 1 - self.positive)

    def answered(self, probabilities: np.ndarray) -> np.ndarray:
        """Which rows are sure enough to get an answer."""
        return probabilities.max(1) >= np.float64(self.cutoff) if self.cutoff else np.ones(len(probabilities), bool)

    def explain(self, texts: Iterable[Any], top: int = 1) -> list[Explanation]:
        if self.codec.schema.numeric:
            raise UserError("only a classifier of text can explain its answers, and this model reads numbers")
        texts = checked_texts(texts, self.codec.schema)
        predictions = self.rank(texts, top)
        # Taking out a word must not let in text that the model never read.
        read = self.max_length if self.codec.tokenize.kind == "characters" else None
        parts = [text[:read] if one.text else "" for text, one in zip(texts, predictions, strict=True)]
        labels = [self.codec.targets.ids.get(one.text, 0) for one in predictions]
        reasons = find_reasons(parts, labels, lambda trials: self._read(trials)[0])
        return [Explanation(**vars(one), words=words) for one, words in zip(predictions, reasons, strict=True)]

    def _answer(self, texts: list[str]) -> tuple[list[str], list[int]]:
        self._warn_of_shortfall(texts)
        names = [*self.labels, ""]
        chosen: list[int] = []
        cut: list[int] = []
        for start in range(0, len(texts), _BLOCK):
            table, too_long = self._read(texts[start : start + _BLOCK], start)
            chosen += np.where(self.answered(table), self.decide(table), len(self.labels)).tolist()
            cut += (start + np.flatnonzero(too_long)).tolist()
        return [names[index] for index in chosen], cut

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

    def _warn_of_shortfall(self, texts: list[str]) -> None:
        if self.shortfall and texts:
            warnings.warn(self.shortfall, UnreachedPrecision, stacklevel=1)

    def _read(self, texts: list[str], start: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and which texts were too long to be read whole. `start` texts came before these."""
        table, too_long = np.zeros((len(texts), len(self.labels)), np.float32), np.zeros(len(texts), bool)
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


def _blocks(texts: list[str], start: int, end: int) -> Iterator[slice]:
    """Halves the rows until encoding a block takes little memory, however long its texts are."""
    if end - start <= 1 or (end - start <= _BLOCK and sum(map(len, texts[start:end])) <= _BLOCK_CHARACTERS):
        yield slice(start, end)
    else:
        yield from _blocks(texts, start, (start + end) // 2)
        yield from _blocks(texts, (start + end) // 2, end)
