"""Putting words that a translator is known to repeat in the place of a sentence's spans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from textmill.runtime.habits import Habits
from textmill.runtime.spans import LETTER, Span

_TRIES = 3
_WRAPPERS = {'""', "''", "()", "[]", "“”", "““", "„“", "»«", "«»"}


class Hole(NamedTuple):
    """Where a span stood."""

    span: Span
    stand_in: str
    """Empty if the span was left out."""
    at: int
    """In the masked text."""


@dataclass(frozen=True)
class Masked:
    original: str
    text: str
    """What the model reads."""
    holes: tuple[Hole, ...] = ()

    @property
    def borrows_words(self) -> bool:
        """Whether a stand-in is a word, which has a meaning of its own, as a placeholder has not."""
        return any(hole.stand_in[:1].isalpha() and hole.stand_in != hole.span.text for hole in self.holes)


def maskings(sentence: str, spans: list[Span], habits: Habits) -> Iterator[Masked]:
    """Ways to show the sentence to the model, the likeliest to work first. The last leaves every span out."""
    for attempt in range(_TRIES if spans else 0):
        yield _masked(sentence, spans, _stand_ins(sentence, spans, habits, attempt))
    yield _masked(sentence, spans, [""] * len(spans))


def _stand_ins(sentence: str, spans: list[Span], habits: Habits, attempt: int) -> list[str]:
    """A span that training showed stands for itself at first. Only a positional placeholder may stand for several."""
    chosen: list[str] = []
    taken = " ".join(
        [sentence.lower(), *(habits.numerals[one.text][0] for one in spans if one.text in habits.numerals)]
    )
    for span in spans:
        familiar = span.text in habits.copied or span.text in habits.numerals
        untold = habits.words == () and span.is_word and span.kind != "foreign" and len(span.text) <= 4
        if (familiar and (attempt == 0 or not span.is_word)) or (untold and attempt == 0):
            chosen.append(span.text)
        elif span.is_word:
            free = [one for one in _offers(span, habits) if one[0] == "%" or one.lower() not in taken]
            chosen.append(free[min(attempt, len(free) - 1)] if free else "")
            taken += f" {chosen[-1].lower()}"
        else:
            chosen.append("")
    return chosen


def _offers(span: Span, habits: Habits) -> list[str]:
    """Numbers for a number, since the words around it must agree with it. Placeholders are repeated most surely."""
    kinds = ("number",) * (span.kind == "number") + ("placeholder", span.kind, "word", "name", "code")
    offers = [
        text
        for kind in dict.fromkeys(kinds)
        for text, its in habits.copied.items()
        if its == kind and text not in ("0", "1")
    ]
    numerals = [word for number, (word, _) in habits.numerals.items() if int(number) > 2]
    return numerals + offers if span.kind == "number" else offers


def _masked(sentence: str, spans: list[Span], stand_ins: list[str]) -> Masked:
    text, holes, done = "", [], 0
    for span, stand_in in zip(spans, stand_ins, strict=True):
        left_out = span if stand_in else with_wrapper(span, sentence)
        text = _extended(text, sentence[done : left_out.start])
        text = _extended(text, stand_in) if stand_in else text
        holes.append(Hole(span, stand_in, len(text.rstrip()) - len(stand_in)))
        done = left_out.end
    return Masked(sentence, _extended(text, sentence[done:]).rstrip(), tuple(holes))


def _extended(text: str, more: str) -> str:
    """With no two words run together, and no space left over from a span that has gone."""
    if not text or (text[-1] == " " and more[:1] in tuple(" .,;:!?)")):
        return text[:-1] + (more if text else more.lstrip())
    return f"{text} {more}" if re.fullmatch(LETTER * 2, text[-1] + more[:1]) else text + more


def with_wrapper(span: Span, sentence: str) -> Span:
    """With the quotation marks or brackets that hold it alone."""
    start, end = span.start - 1, span.end + 1
    if start >= 0 and sentence[start] + sentence[span.end : end] in _WRAPPERS:
        return Span(start, end, sentence[start:end], span.kind)
    return span
