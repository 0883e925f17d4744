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
    """The label or the translation. It is empty where a classifier is not sure enough for its `precision`."""
    score: float
    candidates: tuple[Candidate, ...]
    """The answer, then the likeliest others, `top` in all. With no answer there are none."""
    too_long: bool = False
    """The input is over `max_length`: a classifier read only its start, and a translator took it in parts."""


@dataclass(frozen=True)
class Reason:
    text: str
    """A word, as the input spells it."""
    weight: float
    """How far the label's log odds fall without that word."""


@dataclass(frozen=True)
class Explanation(Prediction):
    words: tuple[Reason, ...] = ()
    """Those that drove the label, the strongest first."""


class Predictor:
    task: ClassVar[str]
    codec: Codec
    settings: Config
    too_long_fate: ClassVar[str]
    """What becomes of a text over `max_length`."""
    shortfall = ""
    """Why every answer is empty, if that is so."""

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

    def explain(self, texts: Iterable[Any], top: int = 1) -> list[Explanation]:
        """As `rank`, with the words that drove each label."""
        raise UserError(f"only a classifier of text can explain its answers, and this model is for {self.task}")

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
