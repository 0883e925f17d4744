"""Cutting a text into sentences, and a sentence that is too long into parts. Joined up, the parts are the text."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from textmill.runtime.habits import Habits
from textmill.runtime.spans import BREAK, MARK, NUMBER, OTHER, blanked, find_spans

# These read blanked text.
_CLOSERS = rf"[\"'”“’»«)\]」』）{MARK}]"
_END = re.compile(
    r"(?P<quoted>(?<=[\w,:] )(?:\"[^\"]{1,80}|“[^”]{1,80}|„[^“]{1,80}|\([^)]{1,80})(?:[^.!?][\"”“)]|(?=[.!?][\"”“)])))"
    rf"|(?P<stop>(?:(?<!\.)\.|(?<![ .])\.\.\.|[!?…؟।۔])(?: »)?{_CLOSERS}{{0,99}}(?: {MARK}{{1,99}}(?= ))?) (?=.)"
    rf"|(?<=\w\w|.{NUMBER})(?P<tight>[.!?])(?=[^\W\d_])"
    rf"|(?<=[\w{NUMBER}{OTHER}])(?P<mark>(?: ?[{MARK}•|]){{1,20}}) (?=\w)"
    rf"|[。！？](?![。！？]){_CLOSERS}{{0,99}} ?|{BREAK}(?!{BREAK}) ?"
)
_HINT = re.compile(r"[.!?…؟।۔。！？•|\u2190-\u2bff\ufe0f\U0001f000-\U0001faff].|[<\\]")
_DIVIDER = re.compile(r"(?:[:;](?= )|[—|•]|(?<= )[–·](?= )) ?")
_CLAUSE_END, _WORD_END = re.compile("[,;:.] |[，、；]"), re.compile(" ")
_LAST_WORD = re.compile(rf"(?:[\w.]+|{NUMBER}+)$")
_NEXT_WORD = re.compile(rf"[^\w{NUMBER}{OTHER}]{{0,99}}(\w{{1,99}}\.?|.)")
_TITLES = re.compile(
    r"mr|mrs|ms|dr|prof|rev|gen|sgt|capt|lt|col|gov|sen|hr|fr|mme|mlle|sr|sra|mt|vs|cf|e\.g|i\.e|z\.b|bzw|vgl|ca|approx"
)
_INITIALS = re.compile(r"\w|\w{1,2}(?:\.\w{1,2})+")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{2,4}")
_ABBREVIATIONS = re.compile(
    r"etc|inc|co|corp|bros|ave|dept|univ|est|min|max|sec|misc|govt|asst|assn|appt|apt|intl|avg|esp|resp|al|viz"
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


def split_at_dividers(text: str, alphabet: Collection[str]) -> list[str]:
    """A colon, a dash or the like that the model never saw is a part of its own."""
    if all(match[0][0] in alphabet for match in _DIVIDER.finditer(text)):
        return [text]
    found = _DIVIDER.finditer(blanked(text, find_spans(text)))
    cuts = [cut for match in found if match[0][0] not in alphabet for cut in match.span()]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)]) if start < end]


def _starts(text: str, habits: Habits) -> Iterator[int]:
    start = 0
    for end in _END.finditer(text):
        if not end["quoted"] and end.end() < len(text) and (not end.lastgroup or _ends(text, start, end, habits)):
            yield (start := end.end())


def _ends(text: str, start: int, end: re.Match[str], habits: Habits) -> bool:
    """A wrong cut costs little and a wrong join loses a sentence, so a stop ends one unless something says not."""
    last = _LAST_WORD.search(text[max(start, end.start() - 20) : end.start()])
    before, after = last[0] if last else "", match[1] if (match := _NEXT_WORD.match(text, end.end())) else ""
    word, stop = before.lower(), end["stop"] or end["tight"]
    opens = after[:1].isupper() and after.lower() in habits.openers
    may_open = opens or (after.istitle() and habits.usual.get(after.lower(), after).islower())
    if end["mark"]:
        return opens or (may_open and before.islower())
    if end["tight"] and not (opens or (may_open and word in habits.usual and not before.istitle())):
        return False  # As in `System.Console`.
    if stop != "." or not before:
        return stop in ".!?" or not after[:1].islower()
    if not word.strip(NUMBER):  # It may be an ordinal, unless it is long or numbers an item of a list.
        named = after[:1].isupper() and bool(habits.words) and not habits.capital_nouns
        return len(word) > 2 or end.start() - len(word) == start or named or after.lower() in habits.openers
    if _TITLES.fullmatch(word) or (_BEFORE_NUMBERS.fullmatch(word) and after == NUMBER):
        return False
    if _INITIALS.fullmatch(word):
        return opens
    acronym = before.isupper() and not after.isupper()
    if (_CONSONANTS.fullmatch(word) and not acronym) or _ABBREVIATIONS.fullmatch(word) or word in habits.abbreviations:
        return may_open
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
