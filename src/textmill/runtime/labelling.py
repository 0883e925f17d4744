"""Predicting with a classifier."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from pydantic import Field

from textmill.config import Config, choose
from textmill.errors import UserError
from textmill.runtime.cells import BadNumber
from textmill.runtime.codecs.codec import LabelCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.inputs import checked_texts
from textmill.runtime.predictor import Candidate, Prediction, Predictor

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


class LabelPredictor(Predictor):
    """Several models vote with the mean of their probabilities."""

    task = "classification"
    too_long_fate = "read only up to it"
    codec: LabelCodec
    settings: LabelSettings

    def __init__(
        self, codec: LabelCodec, engines: Sequence[LabelEngine], settings: LabelSettings, key: str = "evaluate"
    ) -> None:
        self.codec, self._engines, self.settings = codec, engines, settings
        self.labels: list[str] = self.codec.targets.names
        if settings.threshold is not None and len(self.labels) != 2:
            raise UserError(f"{key}.threshold: needs two classes, but this model has {len(self.labels)}")
        named = self.labels[-1] if settings.positive is None else settings.positive
        self.positive = self.labels.index(choose(named, self.labels, f"{key}.positive"))

    def probabilities(self, texts: Iterable[Any]) -> np.ndarray:
        """(texts, `labels`), calibrated."""
        table, too_long = self._read(checked_texts(texts, self.codec.schema))
        self._warn_too_long(int(too_long.sum()))
        return table

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The chosen class of each row, as its position in `labels`."""
        if self.settings.threshold is None:
            return probabilities.argmax(1)
        return np.where(probabilities[:, self.positive] > self.settings.threshold, self.positive, 1 - self.positive)

    def _answer(self, texts: list[str]) -> tuple[list[str], list[int]]:
        chosen: list[int] = []
        cut: list[int] = []
        for start in range(0, len(texts), _BLOCK):
            table, too_long = self._read(texts[start : start + _BLOCK], start)
            chosen += self.decide(table).tolist()
            cut += (start + np.flatnonzero(too_long)).tolist()
        return [self.labels[index] for index in chosen], cut

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        table, too_long = self._read(texts)
        keys = -table
        keys[
            np.arange(len(table)), self.decide(table)
        ] = -np.inf  # Under a threshold the answer may be the less likely.
        predictions = []
        for row, order, cut in zip(
            table, np.argsort(keys, kind="stable")[:, :top].tolist(), too_long.tolist(), strict=True
        ):
            best = tuple(Candidate(self.labels[index], float(row[index])) for index in order)
            predictions.append(Prediction(best[0].text, best[0].score, best, cut))
        return predictions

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
