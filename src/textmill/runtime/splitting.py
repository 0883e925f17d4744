"""Cutting a text into sentences, and a sentence that is too long into parts. Joined up, the parts are the text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from textmill.runtime.codecs.habits import Habits
from textmill.runtime.spans import blanked, find_spans

# These read blanked text: \x1c is a break, \x1d a tag or an emoji, \x1e a number and \x1f any other span.
_CLOSERS = r"[\"'”“’»«)\]」』）\x1d]"
_END = re.compile(
    r"(?P<quoted>(?<=[\w,:] )(?:\"[^\"]{1,80}|“[^”]{1,80}|„[^“]{1,80}|\([^)]{1,80})(?:[^.!?][\"”“)]|(?=[.!?][\"”“)])))"
    rf"|(?P<stop>(?:(?<!\.)\.|(?<![ .])\.\.\.|[!?…؟।۔])(?: »)?{_CLOSERS}{{0,99}}(?: \x1d{{1,99}}(?= ))?) (?=.)"
    rf"|[。！？](?![。！？]){_CLOSERS}{{0,99}} ?|\x1c(?!\x1c) ?"
)
_HINT = re.compile(r"[.!?…؟।۔。！？].|[<\\]")
_CLAUSE_END, _WORD_END = re.compile("[,;:.] |[，、；]"), re.compile(" ")
_LAST_WORD = re.compile(r"(?:[\w.]+|\x1e+)$")
_NEXT_WORD = re.compile(r"[^\w\x1e\x1f]{0,99}(\w+\.?|.)")
_TITLES = re.compile(
    r"mr|mrs|ms|dr|prof|rev|gen|sgt|capt|lt|col|gov|sen|hr|fr|mme|mlle|sr|sra|mt|vs|cf|e\.g|i\.e|z\.b|bzw|vgl|ca|approx"
)
_ABBREVIATIONS = re.compile(
    r"\w|\x1e{1,2}|\w{1,2}(?:\.\w{1,2})+|[b-df-hj-np-tv-xz]{2,4}|etc|inc|co|corp|bros|ave|dept|univ|est|min|max|sec|misc"
    r"|incl|excl|inkl|evtl|usw|oz|feb|aug|sept?|oct|nov|dec|tue|thu|fri"
)
_BEFORE_NUMBERS = re.compile(r"nos?|figs?|vol|ch|art|abs|tel|ext|jan|mar|apr|ju[nl]")


def split_sentences(text: str, habits: Habits, together: int = 1) -> list[str]:
    """In runs of near-equal size, of at most `together` sentences."""
    if not _HINT.search(text):
        return [text]
    starts = [0, *_starts(blanked(text, find_spans(text)), habits)]
    runs = -(-len(starts) // together)
    cuts = [starts[run * len(starts) // runs] for run in range(runs)]
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]


def _starts(text: str, habits: Habits) -> Iterator[int]:
    start = 0
    for end in _END.finditer(text):
        if not end["quoted"] and end.end() < len(text) and (not end["stop"] or _ends(text, start, end, habits)):
            yield (start := end.end())


def _ends(text: str, start: int, stop: re.Match[str], habits: Habits) -> bool:
    """After what may be an abbreviation or an ordinal, a new sentence needs a word that often starts one."""
    before = _LAST_WORD.search(text[max(start, stop.start() - 20) : stop.start()])
    first, after = (match[1] if (match := _NEXT_WORD.match(text, at)) else "" for at in (start, stop.end()))
    if after[:1].islower() and (not first[:1].islower() or stop["stop"] not in ".!?"):
        return False
    if stop["stop"] != "." or not before:
        return True
    word = before[0].lower()
    if not word.strip("\x1e") and before.start() == 0:  # An item of a numbered list.
        return True
    if _TITLES.fullmatch(word) or (_BEFORE_NUMBERS.fullmatch(word) and after == "\x1e"):
        return False
    if _ABBREVIATIONS.fullmatch(word) or word in habits.abbreviations:
        return after[:1].isupper() and after.lower() in habits.openers
    return True


def halve(text: str) -> tuple[str, str]:
    """After a clause if one ends near the middle, or else after a word, or else beside a span."""
    spans, middle = find_spans(text), len(text) // 2
    plain = blanked(text, spans)
    clauses, words = (
        [match.end() for match in pattern.finditer(plain, middle - reach, middle + reach - 1)]
        for pattern, reach in ((_CLAUSE_END, middle // 2), (_WORD_END, middle))
    )
    edges = [edge for span in spans for edge in span[:2] if 0 < edge < len(text)]
    cut = min(clauses or words or edges or [middle], key=lambda end: abs(end - middle))
    return text[:cut], text[cut:]
