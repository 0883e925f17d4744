"""Finding the words of a text in any script, with no dictionary."""

import re
import unicodedata
from typing import NamedTuple

_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_JOINERS = "\u200c\u200d"
# It matches `_Roles`. Korean has spaces, but a run of nine syllables shows a writer who left them out.
_WORD = re.compile(r"(?P<unspaced>(?:um*)+|k{9,})|[lk][lkm]*(?:'[lk][lkm]*)*|sm*")
_CHARACTER = re.compile(r".m*")


class Word(NamedTuple):
    start: int
    end: int
    partial: bool
    """It is one character of a script that does not mark where its words end."""


class _Roles(dict[int, str]):
    """For `str.translate`: a letter or digit, a Korean one, an unspaced one, a mark, a symbol, or an apostrophe."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        group, name = unicodedata.category(character)[0], unicodedata.name(character, "")
        if group in "LN":
            role = "u" if name.startswith(_UNSPACED) else "k" if name.startswith("HANGUL") else "l"
        elif group == "M" or character in _JOINERS:
            role = "m"
        else:
            role = "s" if group == "S" else "'" if character in "'’" else " "
        self[code] = role
        return role


_ROLES = _Roles()


def find_words(text: str) -> list[Word]:
    """A symbol, such as an emoji or `£`, counts as a word. Punctuation does not."""
    roles, words = text.translate(_ROLES), []
    for found in _WORD.finditer(roles):
        if found["unspaced"]:
            words += [Word(*one.span(), True) for one in _CHARACTER.finditer(roles, *found.span())]
        else:
            words.append(Word(*found.span(), False))
    return words
