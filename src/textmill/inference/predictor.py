"""What every trained model offers: raw text in, text out."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from textmill.config import Config
from textmill.errors import UserError
from textmill.text.codec import Codec

MOST_CHARACTERS = 1_000_000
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
    """The `top` likeliest, best first."""
    too_long: bool = False
    """The input is over `max_length`: a classifier read only its start, and a translator took it in parts."""


class Predictor:
    task: ClassVar[str]
    Settings: ClassVar[type[Config]]
    codec: Codec
    settings: Any

    @property
    def max_length(self) -> int:
        """The most tokens that the model reads at once."""
        return self.codec.max_length

    def predict(self, texts: Iterable[str]) -> list[str]:
        """A label or a translation for each text. A row of numbers is a text too: `"39.1,18.7,,3750"`."""
        answers, too_long = self.answer(texts)
        self._warn_too_long(len(too_long))
        return answers

    def answer(self, texts: Iterable[str]) -> tuple[list[str], list[int]]:
        """As `predict`, but with the positions of the texts over `max_length` in place of a warning."""
        return self._answer(checked_texts(texts))

    def rank(self, texts: Iterable[str], top: int = 1) -> list[Prediction]:
        """As `predict`, with scores and the `top` best candidates."""
        if not 1 <= top <= MOST_CANDIDATES:
            raise UserError(f"top must be from 1 to {MOST_CANDIDATES}, not {top}")
        return self._rank(checked_texts(texts), top)

    def _answer(self, texts: list[str]) -> tuple[list[str], list[int]]:
        predictions = self._rank(texts, 1)
        return [one.text for one in predictions], [row for row, one in enumerate(predictions) if one.too_long]

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        raise NotImplementedError

    def too_long_message(self, count: int) -> str:
        fate = "translated in parts" if self.task == "translation" else "read only up to it"
        return f"{count} text(s) over the model's limit of {self.max_length} tokens were {fate}"

    def _warn_too_long(self, count: int) -> None:
        if count:
            warnings.warn(self.too_long_message(count), stacklevel=3)


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise UserError("pass a list of texts, such as [text], not one text")
    checked = list(texts)
    for number, text in enumerate(checked, 1):
        if not isinstance(text, str):
            raise UserError(f"input {number} is {type(text).__name__}, not text")
        if len(text) > MOST_CHARACTERS:
            raise UserError(f"input {number} has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}")
    return checked
