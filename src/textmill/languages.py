"""Languages as files, columns and users name them: `de`, `de-AT`, `pt_BR` or `German`."""

import re
from functools import cache

from translate.lang import data

_COMMON = {
    "en": ("eng", "englisch", "anglais", "inglés"),
    "de": ("deu", "ger", "deutsch", "allemand", "alemán"),
    "fr": ("fra", "fre", "français", "francais", "französisch", "francés"),
    "es": ("spa", "español", "espanol", "spanisch", "espagnol"),
    "it": ("ita", "italiano"),
    "nl": ("nld", "nederlands"),
    "pt": ("por", "português", "portugues"),
}
"""These are also known by other names than their English ones."""
_NAMES = {
    **{
        name.strip().lower(): code.partition("_")[0]
        for code, (names, *_) in data.languages.items()
        for name in names.partition(" (")[0].split(";")
    },
    **{name: code for code, names in _COMMON.items() for name in names},
    "greek": "el",
    "khmer": "km",
    "norwegian": "no",
}
_CODES = set(_NAMES.values())
_WORDS = frozenset(
    ["am", "an", "as", "be", "gun", "he", "hi", "id", "is", "me", "mt", "my", "nap", "no", "or", "sat", "so", "son"]
)
"""Codes that mean something else within a longer name, as in `text_id`."""


@cache
def language(name: str | None) -> str | None:
    """In lower case and with hyphens, or None if `name` is no language."""
    tag = (name or "").strip().lower().replace("_", "-")
    known = re.fullmatch(r"([a-z]{2,3})(?:-(?:[a-z]{2}|han[st]|latn|cyrl|arab|\d{3}))*(?:[@.].+)?", tag)
    return tag if known and known[1] in _CODES else _NAMES.get(tag)


def base(tag: str) -> str:
    return re.split("[-@.]", tag)[0]


def agree(one: str | None, other: str | None) -> bool:
    """Whether both are known, and are one language in any region."""
    return bool(one and other and base(one) == base(other))


def clash(one: str | None, other: str | None) -> bool:
    return bool(one and other and base(one) != base(other))


def language_of(column: str) -> str | None:
    """The code of the language that a column is named for, as `French`, `fr_CA` and `text.fr` are."""
    if tag := re.fullmatch(r"([a-z]{2})[-_][A-Z]{2}", column):
        return tag[1]
    words = re.findall(r"[^\W\d_]+", column.lower())
    found = [base(code) for word in words if word not in _WORDS and (code := language(word))]
    if found:
        return min(found, key=lambda code: code not in _COMMON)
    if whole := language(column):
        return base(whole)
    # A whole name of two letters is taken at its word, since the table lacks rarer languages.
    tag = re.fullmatch(r"([a-z]{2})(?:[-_][a-z]{2})?", column.lower())
    return tag[1] if tag else None


def plural_forms(tag: str | None) -> tuple[int, str] | None:
    """How many gettext gives the language, and the expression that chooses one."""
    known = {code.lower().replace("_", "-"): facts for code, facts in data.languages.items()}
    codes = [tag, *(code for code in known if agree(code, tag))]
    return next((known[code][1:] for code in codes if code in known), None)
