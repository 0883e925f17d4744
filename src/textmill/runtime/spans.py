"""Finding what must not be translated. Each pattern is bounded or starts only at a word's edge, so time is linear."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

LETTER = r"[0-9A-Za-z_À-ÖØ-öø-ɏ\u0300-\u052f\u1e00-\u1fff]"
"""Of the scripts that put spaces around a word. In the others, a span may touch its neighbours."""
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
"""The scripts that do not: Thai and Lao, Tibetan and Burmese, Khmer, kana and Han."""
_EDGE = rf"(?<!{LETTER})"
_FORMAT = r"[-+#0']{0,5}(?:\d{1,9}|\*(?:\d\$)?)?(?:\.(?:\d{1,9}|\*(?:\d\$)?))?(?:hh|ll|I64|I32|[hlLzjtq])?[a-zA-Z@]"
_IN_URL = r"[^\s()<>\"«»“”\u3000-\u9fff\uff00-\uffef\U0001f000-\U0001faff]"
_EMOJI = r"[\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
_UNIT = (
    r"[kcmµn]?m[²³]?(?:/[hs])?|[kmµ]?g|[mc]?[lL]|[kKMGT]i?B|[kMG]bps|[kMG]?Hz|[kM]?Wh?|mAh|V|ms|mph|ft|lbs?|oz|px|dpi"
    r"|°[CF]?|[€£¥]|USD|EUR|GBP|[AP]M|pm|am(?! [A-ZÄÖÜ\d])|[ap]\.m(?:\.(?! [A-Z]|$))?"
)
_PATTERNS = {
    "break": [r"</(?:p|li|div|h\d|td|th|title)>|<br ?/?>", r"(?<=\S)(?:\\[nrt])+|\\n(?![a-z])"],
    "markup": [
        r"</?\w[\w:.-]{0,50}(?: [^<>]{0,2000})?/?>|<!--.{0,200}?-->|&#?\w{1,10};",
        r"\[/?(?:[biu]|url|code|quote)(?:=[^\]]{1,200})?\]|\*\*+|~~|(?<!\S)\*(?=\w)|(?<=\w)\*(?!\w)",
        r"!?\[(?=[^\[\]]{1,200}\]\()|\]\([^()\s]{1,2000}\)",
    ],
    "symbol": [
        rf"(?:{_EMOJI}|[\d#*©®]\ufe0f)(?:{_EMOJI}|[\u200d\ufe0f\u20e3\U000e0020-\U000e007f])*",
        r"^(?:[-*•>]|#{1,6}|\d{1,2}\))(?= )|(?<!\S)[:;]-?[()DP](?!\S)",
    ],
    "placeholder": [
        rf"%[A-Z_]{{2,50}}%|%<\w{{1,20}}>|%(?:\d{{1,3}}\$|\([\w. ]{{1,100}}\))?{_FORMAT}(?:[a-z]{{1,2}}\b)?",
        r"%%|%\d+|(?<!\d )% \d{0,3}(?:\.\d)?l{0,2}[dif]\b",
        r"[$%#]?\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}\}){0,200}\}){0,200}\}",
        rf"\$\(\w{{1,100}}\)|\$[A-Za-z_]{LETTER}*",
    ],
    "address": [
        rf"{_EDGE}(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|(?i:www)\.|mailto:)(?:{_IN_URL}|\(\w+\))+(?<![.,;:!?'’*\]])",
        rf"{_EDGE}(?<![.+-])(?:{LETTER}|[.+-]){{1,64}}@{LETTER}+(?:[.-]{LETTER}+)*",
    ],
    "code": [
        rf"`[^`]{{1,200}}`|{_EDGE}(?<![-)}}%@])--?(?:[A-Za-z](?:{LETTER}|-)*(?:=[^\s\"'»«(),;]*[^\s\"'»«(),;.])?|\?)",
        rf"(?<![^\s\"'(»„\u3000-\u9fff])(?:~?/|\.\.?/|[A-Z]:\\|\\|[@#:](?=[A-Za-z]))\.?{LETTER}+(?:[-./\\]\.?{LETTER}+)*/?",
        rf"{_EDGE}(?<![-./])(?:{LETTER}{{1,50}}[-./]){{0,9}}{LETTER}{{2,50}}(?:\.[a-z]{{2,5}}\b(?:/{LETTER}*)*|\(\))",
        r"(?<=[}\u3040-\ud7af])\.[a-z]{2,5}\b",
        rf"{_EDGE}(?<![-./])(?:(?:[A-Za-z][\w-]{{0,50}}/){{2,20}}|(?:src|docs|lib|bin|usr)/)"
        rf"{LETTER}+(?:[-./]{LETTER}+)*/?",
        rf"{_EDGE}(?:(?i:ctrl|strg|alt|shift|cmd)(?:\+{LETTER}+)+|[A-Za-z]\+\+\d*|[A-Z]#(?!\w))",
        r"\[[A-Z][A-Z\d_ ]{1,50}\]",
        rf"{_EDGE}(?:(?:\+\d{{1,3}} ?)?\(\d{{2,5}}\) ?\d{{2,4}}|\+\d{{1,3}}[- ]\d{{1,5}})(?:[- ]\d{{2,8}}){{1,4}}",
    ],
    "number": [
        rf"{_EDGE}(?:[$€£¥#]|(?<![^\s(])[-+−.])?\d{LETTER}*(?:(?:[-.,:/'’]| [x×] )\d{LETTER}*)*"
        rf"(?:%(?![A-Za-z%])|[€°][CF]?| (?:{_UNIT})(?![\w'’-]))?"
    ],
    "name": [
        rf"{_EDGE}[A-Z]{{1,2}}\d[A-Z\d]? \d[A-Z]{{2}}\b",  # A British postcode.
        rf"{_EDGE}(?:{LETTER}{{1,50}}(?:\.|::|-(?=\d))){{0,9}}"
        rf"(?={LETTER}*[\d_]|[a-z]+[A-Z]){LETTER}+(?:(?:\.|::|-(?=\d)){LETTER}+)*(?:\(\))?",
    ],
}
_SPAN = re.compile("|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _PATTERNS.items()))
_HINT = re.compile(r"[^A-Za-zÀ-ɏЀ-ӿ ,.'\"!?-]|\.[^ ]|(?<![A-Za-z])-|[a-z][A-Z]")
"""Text without these holds no span."""
_CAPITALS = re.compile(r"\b[A-Z]{2,}(?:-[A-Z]{2,})*\b")
_UNNUMBERED = re.compile(rf"%{_FORMAT}|\{{(?:[:!][^{{}}]*)?\}}")
_WORD_OR_OTHER = re.compile(rf"{LETTER}+|.")
BREAK, MARK, NUMBER, OTHER = "\x1c", "\x1d", "\x1e", "\x1f"
"""What `blanked` writes for a span. Python counts these four as whitespace, so no normalized text holds them."""
_BLANKS = {"break": BREAK, "markup": MARK, "symbol": MARK, "number": NUMBER}


class Span(NamedTuple):
    start: int
    end: int
    text: str
    kind: str

    @property
    def is_word(self) -> bool:
        """Whether it has a part in its sentence, as a name has, and a tag or an emoji has not."""
        return self.kind not in ("break", "markup", "symbol")

    @property
    def is_positional(self) -> bool:
        """Whether a program fills it by its place among the others, as with `%s` and `{}`."""
        return self.kind == "placeholder" and bool(_UNNUMBERED.search(self.text))


def find_spans(text: str, alphabet: Collection[str] | None = None, words: Collection[str] = ()) -> list[Span]:
    """In order. With an `alphabet`, any other character is one too, together with its word if it is a letter.

    With lower-cased `words`, so is any other word that stands in capitals within ordinary text.
    """
    found = [Span(*m.span(), m[0], str(m.lastgroup)) for m in _SPAN.finditer(text)] if _HINT.search(text) else []
    found = _merged(found, text)
    if alphabet is not None and (unseen := set(text).difference(alphabet, " ")):
        found = _merged(sorted([*found, *_unseen(blanked(text, found), unseen)]), text)
    if words and _CAPITALS.search(text) and not text.isupper():
        capitals = _CAPITALS.finditer(blanked(text, found))
        new = [Span(*m.span(), m[0], "name") for m in capitals if any(w not in words for w in m[0].lower().split("-"))]
        found = _merged(sorted(found + new), text)
    return found


def _merged(found: list[Span], text: str) -> list[Span]:
    joined: list[Span] = []
    for span in found:
        if joined and _are_one(last := joined[-1], span, text[last.end : span.start]):
            kind = "placeholder" if span.kind == "placeholder" else last.kind
            joined[-1] = Span(last.start, span.end, "", kind)
        else:
            joined.append(span)
    return [span._replace(text=text[span.start : span.end]) for span in joined]


def _unseen(text: str, unseen: set[str]) -> Iterator[Span]:
    for match in _WORD_OR_OTHER.finditer(text):
        if not unseen.isdisjoint(match[0]):
            yield Span(*match.span(), match[0], "foreign" if match[0][0].isalnum() else "symbol")


def _are_one(first: Span, second: Span, between: str) -> bool:
    """As in `%s.%s`, `{w}x{h}`, a row of emoji, and the words and marks of a script that the model never saw."""
    if first.kind == "foreign" and second.kind in ("foreign", "symbol"):
        return not between or (between == " " and second.kind == "foreign")
    if first.is_word and second.is_word:
        return len(between) < 2 and between in "./:-_=@x+"
    return first.kind == second.kind == "symbol" and not between


def blanked(text: str, spans: list[Span]) -> str:
    """Of the same length, with each character of a span replaced by the blank for its kind."""
    parts, done = [], 0
    for span in spans:
        parts += [text[done : span.start], _BLANKS.get(span.kind, OTHER) * (span.end - span.start)]
        done = span.end
    return "".join(parts) + text[done:]
