"""Joining a word-level translation's tokens as the training targets join them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from pydantic import Field

from textmill.config import Config
from textmill.runtime.codecs.tokenizer import JOINT

_QUOTES = frozenset('"„“”«»')
_ANY_WORD = "w"
_JOINS_LEFT = re.compile(r"[.,;:!?)\]}%/…-]|['’]|n['’]t|. closing")
_JOINS_RIGHT = re.compile(r"[(\[{/$#¿¡-]|\w+['’]|. opening")


class Spacing(Config):
    """Where the targets differ from the usual rules, by whether two tokens touch."""

    left: dict[str, bool] = Field(default_factory=dict)
    right: dict[str, bool] = Field(default_factory=dict)
    pairs: dict[str, bool] = Field(default_factory=dict)

    def join(self, tokens: Sequence[str]) -> str:
        gaps = ["" if self._touch(*pair) else " " for pair in pairwise(_keys(tokens))]
        return "".join(token + gap for token, gap in zip(tokens, [*gaps, ""], strict=False))

    def _touch(self, first: str, second: str) -> bool:
        known = self.pairs.get(f"{first} {second}")
        if known is not None:
            return known
        first, second = _shape(first), _shape(second)
        return self.right.get(first, bool(_JOINS_RIGHT.fullmatch(first))) or self.left.get(
            second, bool(_JOINS_LEFT.match(second))
        )


def learn_spacing(tokenized: Iterable[str]) -> Spacing:
    """A mark's sides are learned from the words beside it. A pair is kept if that would still space it wrongly."""
    votes: Counter[tuple[str, str]] = Counter()
    for text in tokenized:
        for pair, gap in zip(pairwise(_keys(text.split())), re.findall(r"\s", text), strict=False):
            votes[pair] += 1 if gap == JOINT else -1
    left: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for (first, second), vote in votes.items():
        if _shape(first) == _ANY_WORD:
            left[_shape(second)] += vote
        elif _shape(second) == _ANY_WORD:
            right[first] += vote
    rules = Spacing(left=_majorities(left), right=_majorities(right))
    wrong = {" ".join(pair): vote for pair, vote in votes.items() if vote and (vote > 0) != rules._touch(*pair)}
    return rules.model_copy(update={"pairs": _majorities(wrong)})


def _majorities(votes: dict[str, int]) -> dict[str, bool]:
    return {key: vote > 0 for key, vote in sorted(votes.items())}


def _keys(tokens: Iterable[str]) -> Iterator[str]:
    """One quotation mark may serve both to open and to close, so they are told apart by their turn."""
    opening = True
    for token in tokens:
        if token in _QUOTES:
            yield f"{token} {'opening' if opening else 'closing'}"
            opening = not opening
        else:
            yield token.lower()


def _shape(key: str) -> str:
    """A clitic such as `n't` is no plain word, though it starts and ends with a letter."""
    return _ANY_WORD if key[0].isalnum() and key[-1].isalnum() and not _JOINS_LEFT.match(key) else key
