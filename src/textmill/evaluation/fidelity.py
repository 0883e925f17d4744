"""Which numbers, placeholders and other spans a translation has lost or made up."""

import re
from collections import Counter

from textmill.runtime.codecs.codec import PairCodec
from textmill.runtime.normalize import normalize
from textmill.runtime.spans import LETTER, find_spans


def lost_and_invented(source: str, output: str, codec: PairCodec) -> tuple[list[str], list[str]]:
    """A number is kept if it is spelled as the training targets spell it."""
    source, habits = codec.tidied(normalize(source)), codec.habits
    wanted = Counter(span.text for span in codec.spans(source))
    found = Counter(span.text for span in find_spans(output) if span.kind not in habits.rewritten)
    lost: list[str] = []
    for text in wanted - found:
        spelled = _count(habits.numerals[text][1], output.lower()) if text in habits.numerals else 0
        lost += [text] * (wanted[text] - _count(text, output) - spelled)
    invented: list[str] = []
    for text in found - wanted:
        bare = text.split()[0] if text[0].isdigit() else text  # A unit may be the translation of a word.
        invented += [text] * (found[text] - _count(bare, source))
    return lost, invented


def _count(span: str, text: str) -> int:
    """A span may be cut otherwise in its new place, as when a hyphen joins it to a word."""
    before = rf"(?<!{LETTER})" if re.match(LETTER, span[0]) else ""
    after = rf"(?!{LETTER})" if re.match(LETTER, span[-1]) else ""
    return len(re.findall(before + re.escape(span) + after, text))
