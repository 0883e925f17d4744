"""What every trained model offers: raw text in, text out."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

from textmill.config import Config
from textmill.errors import UserError
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.inputs import checked_texts

MOST_CANDIDATES = 100


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float
    """A label's probability, or a translation's log-probability after the length penalty."""


@dataclass(frozen=True)
class Prediction:
    text: str
    """The label or the translation."""
    score: float
    candidates: tuple[Candidate, ...]
    """The answer, then the likeliest others, `top` in all."""
    too_long: bool = False
    """The input is over `max_length`: a classifier read only its start, and a translator took it in parts."""


class Predictor:
    task: ClassVar[str]
    codec: Codec
    settings: Config
    too_long_fate: ClassVar[str]
    """What becomes of a text over `max_length`."""

    @property
    def max_length(self) -> int:
        """The most tokens that the model reads at once."""
        return self.codec.max_length

    def predict(self, texts: Iterable[Any]) -> list[str]:
        """A label or a translation for each text, each row of numbers, or each row of a table."""
        answers, too_long = self.answer(texts)
        self._warn_too_long(len(too_long))
        return answers

    def answer(self, texts: Iterable[Any]) -> tuple[list[str], list[int]]:
        """As `predict`, but with the positions of the texts over `max_length` in place of a warning."""
        return self._answer(checked_texts(texts, self.codec.schema))

    def rank(self, texts: Iterable[Any], top: int = 1) -> list[Prediction]:
        """As `predict`, with scores and the `top` best candidates."""
        if not isinstance(top, Integral) or not 1 <= top <= MOST_CANDIDATES:
            raise UserError(f"top must be from 1 to {MOST_CANDIDATES}, not {top!r}")
        return self._rank(checked_texts(texts, self.codec.schema), int(top))

    def _answer(self, texts: list[str]) -> tuple[list[str], list[int]]:
        predictions = self._rank(texts, 1)
        return [one.text for one in predictions], [row for row, one in enumerate(predictions) if one.too_long]

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        raise NotImplementedError

    def too_long_message(self, count: int) -> str:
        return f"{count} text(s) over the model's limit of {self.max_length} tokens were {self.too_long_fate}"

    def _warn_too_long(self, count: int) -> None:
        if count:
            warnings.warn(self.too_long_message(count), stacklevel=3)
