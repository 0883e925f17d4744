"""Putting a sentence's spans into its translation: where their stand-ins came out, or else by their neighbours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from textmill.runtime.habits import Habits
from textmill.runtime.masking import Hole, Masked, with_wrapper
from textmill.runtime.spans import LETTER, Span, blanked, find_spans

Range = tuple[int, int]
_NEVER_INVENTED = ("placeholder", "address", "markup", "break")  # A number or a name may be a word's translation.
_WORD = re.compile(rf"{LETTER}+(?:[-'’]{LETTER}+)*")


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    span: Span | None = None


class Alignment(NamedTuple):
    source: list[Range]
    output: list[Range]
    """Where each token lies in its text."""
    weights: np.ndarray
    """(output, source)."""


@dataclass
class Draft:
    """The model's output for a masked sentence, and what must change in it."""

    masked: Masked
    text: str
    edits: list[Edit]
    missing: list[Hole]
    faults: float

    @cached_property
    def words(self) -> set[str]:
        """Without the stand-ins."""
        return {m[0] for m in _WORD.finditer(self.text) if not _is_edited(m.start(), self.edits)}

    def finished(self, alignment: Alignment | None) -> str:
        """`alignment` is needed if any span is missing."""
        edits = self.edits + (_insertions(self, alignment) if alignment else [])
        edits.sort(key=lambda edit: edit[:2])
        positional = iter(hole.span.text for hole in self.masked.holes if hole.span.is_positional)
        text, done = "", 0
        for start, end, new, span in edits:
            if span and span.is_positional:  # The program would fill them wrongly in any other order.
                new = new.replace(span.text, next(positional))
            text, done = text + self.text[done:start] + new, max(done, end)
        rest = self.text[done:]
        if rest == "." and self.missing and self.missing[-1].span.end == len(self.masked.original):
            rest = ""  # The source ends in its span, so the full stop is the model's own.
        return " ".join((text + rest).split())


def read_draft(masked: Masked, text: str, habits: Habits) -> Draft:
    """Give each stand-in that came out to its span, in order. A span that the model misspelled serves as well."""
    edits: list[Edit] = []
    missing, faults = list(masked.holes), 0.0
    originals = {hole.span.text for hole in masked.holes}
    spare = [span for span in find_spans(text) if span.kind not in habits.rewritten]
    for stand_in in sorted({hole.stand_in for hole in missing} - {""}, key=lambda one: (-len(one), one)):
        holes = [hole for hole in masked.holes if hole.stand_in == stand_in]
        for match in sorted(_pattern(stand_in, habits).finditer(text), key=lambda match: bool(match["tail"])):
            start, end = match.span()
            around = [span.text for span in spare if span.start <= start and end <= span.end]
            within = any(len(one.split()[0]) > end - start for one in around)  # The model may add a unit.
            if within or any(edit.start < end and start < edit.end for edit in edits):
                continue
            spare = [span for span in spare if span.end <= start or end <= span.start]
            own = stand_in in habits.numerals and not match[0].isdigit() and stand_in in originals
            if holes:
                missing.remove(hole := holes.pop(0))
                edit = _filling(hole.span, start, end, text, masked.original)
                edits.append(edit._replace(text=match[0]) if own else edit)
                compound = text[end : end + 1] == "-" != masked.original[hole.span.end : hole.span.end + 1]
                faults += (bool(match["tail"]) or compound) and not own
            elif not own and not (match["tail"] and stand_in.islower()):  # A numeral may also start an ordinary word.
                edits.append(_removal(text, start, end))
                faults += 1
    for span in spare:
        alike = [hole for hole in missing if hole.stand_in and hole.span.is_word and span.is_word]
        if alike:
            missing.remove(alike[0])
            edits.append(_filling(alike[0].span, span.start, span.end, text, masked.original))
            faults += 0.5
            continue
        if span.kind in _NEVER_INVENTED or span.text in originals:
            edits.append(_removal(text, span.start, span.end))
        elif span.kind == "number" and not masked.holes:
            continue
        faults += 1
    spans = [hole.span for hole in masked.holes]
    if any(span.is_positional for span in spans) and "%" not in blanked(masked.original, spans):
        halves = [at for at, char in enumerate(text) if char == "%" and not _is_edited(at, edits)]  # Of placeholders.
        edits += [Edit(at, at + 1, "") for at in halves]
    order = [
        edit.span.start for edit in sorted(edits, key=lambda edit: edit.start) if edit.span and edit.span.is_positional
    ]
    faults += (order != sorted(order)) + sum(hole.span.is_word + bool(hole.stand_in) for hole in missing)
    return Draft(masked, text, edits, missing, faults)


def _is_edited(at: int, edits: list[Edit]) -> bool:
    return any(edit.start <= at < edit.end for edit in edits)


def _pattern(stand_in: str, habits: Habits) -> re.Pattern[str]:
    """A word may come out in another case or with a `tail`, and a number as a figure or as the targets spell it."""
    forms = [stand_in]
    for number, (ours, theirs) in habits.numerals.items():
        if stand_in in (number, ours):
            forms = [number, theirs]
    either = "|".join(map(re.escape, forms))
    if not stand_in[0].isalnum():
        return re.compile(rf"(?:{either})(?P<tail>)" if stand_in[1:].islower() else rf"(?i:{either})(?P<tail>)")
    return re.compile(rf"(?<!{LETTER})(?i:{either})(?P<tail>{LETTER}*)")


def _filling(span: Span, start: int, end: int, text: str, original: str) -> Edit:
    """A span may become part of a compound, with a hyphen. An address or an option would then be another one."""
    fused = span.is_word and _WORD.match(text, end) and not _WORD.match(original, span.end)
    if span.kind not in ("address", "code"):
        return Edit(start, end, span.text + "-" * bool(fused), span)
    left, right = text[start - 1 : start] == "-", text[end : end + 1] == "-"
    return Edit(start - left, end + right, " " * left + span.text + " " * bool(right or fused), span)


def _removal(text: str, start: int, end: int) -> Edit:
    start, end, *_ = with_wrapper(Span(start, end, "", ""), text)
    return Edit(start - (text[start - 1 : start] in (" ", "-") and not text[end : end + 1].isalnum()), end, "")


def _insertions(draft: Draft, alignment: Alignment) -> list[Edit]:
    """Each missing span, before the translation of the word that followed it, or after that of the one before."""
    original = draft.masked.original
    words = [match.span() for match in _WORD.finditer(draft.text)] + [edit[:2] for edit in draft.edits]
    places = [_place(hole, draft, alignment, words) for hole in draft.missing]
    for index in range(1, len(places)):  # A pair of tags must still enclose its words if those changed places.
        (first, opens), (second, before) = places[index - 1 : index + 1]
        if opens and not before and second < first and not draft.missing[index].span.is_word:
            places[index - 1 : index + 1] = (second, True), (first, False)
    edits: list[Edit] = []
    last_tag, last_end = 0, -1
    for hole, ((start, end), before) in zip(draft.missing, places, strict=True):
        span, at = with_wrapper(hole.span, original), start if before else end
        if span.kind == "markup":
            at = last_tag = max(at, last_tag)
        left, right = (" " * (original[index : index + 1] == " ") for index in (span.start - 1, span.end))
        if span.is_word:  # It must not run into the word or the span beside it.
            left, right = (" ", right) if not before else (left, " ")
        if draft.text[at : at + 1] in tuple(".,;:!?"):
            left, right = " " if span.is_word else left, ""
        if span.start == last_end:  # Spans that touched still do.
            edits[-1], at, left = edits[-1]._replace(text=edits[-1].text.rstrip()), edits[-1].start, ""
            right = " " * draft.text[at : at + 1].isalnum() or right
        edits.append(Edit(at, at, left + span.text + right, hole.span))
        last_end = span.end
    return edits


def _place(hole: Hole, draft: Draft, alignment: Alignment, words: list[Range]) -> tuple[Range, bool]:
    """A word of the output, and whether the span goes before it."""
    masked, text, span = draft.masked, draft.text, hole.span
    for edit in draft.edits:  # A mark that touched another span, as the colon of `"%s":` does, still follows it.
        if edit.span and with_wrapper(edit.span, masked.original).end == span.start:
            return with_wrapper(Span(edit.start, edit.end, "", ""), text)[:2], False
    earlier = [index for index, (start, end) in enumerate(alignment.source) if start < end <= hole.at]
    later = [i for i, (start, end) in enumerate(alignment.source) if end > start >= hole.at + len(hole.stand_in)]
    if not earlier or not alignment.output:
        return (0, 0), True
    if not later:
        end = len(text) - (text.endswith(".") and masked.text[-1].isalnum())
        return (end, end), False
    found = []
    for token, before in (earlier[-1], False), (later[0], True):
        word = _around(alignment.source[token], [match.span() for match in _WORD.finditer(masked.text)])
        tokens = [index for index, (start, end) in enumerate(alignment.source) if word[0] <= start < end <= word[1]]
        attention = alignment.weights[:, tokens].sum(1)
        beside = masked.original[span.end if before else span.start - 1]
        touches = beside.isalnum() + (beside != " ")
        leads = before and span.kind == "number" and masked.text[word[0]].isalpha()
        place = _around(alignment.output[attention.argmax()], words)
        found.append((touches + leads + attention.max(), place, before))
    return max(found)[1:]


def _around(token: Range, words: list[Range]) -> Range:
    """A token, widened to the words that it is part of."""
    parts = [token, *(word for word in words if word[0] < token[1] and token[0] < word[1])]
    return min(start for start, _ in parts), max(end for _, end in parts)


def locate(tokens: Sequence[str], text: str) -> list[Range]:
    """Where each token lies in the text that it was cut from or joined into."""
    ranges, done = [], 0
    for token in tokens:
        match = re.compile(re.escape(token.strip("▁ ")), re.IGNORECASE).search(text, done)
        ranges.append(match.span() if match else (done, done))
        done = ranges[-1][1]
    return ranges
