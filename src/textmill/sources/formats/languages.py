"""Languages as files and users name them: `de`, `de-AT`, `pt_BR` or `German`."""

import re
from functools import cache

from translate.lang import data

from textmill.sources.formats.names import is_text
from textmill.sources.reading import File, plain_name

_NAMES = {
    name.strip().lower(): code.partition("_")[0]
    for code, (names, *_) in data.languages.items()
    for name in names.partition(" (")[0].split(";")
}
_CODES = {*_NAMES.values(), "no"}
_TAG = r"[A-Za-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?"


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


def file_language(path: File) -> str | None:
    """As it is written in `train.de`, `de.json`, `app_pt_BR.arb` or `messages.de.json`."""
    name = plain_name(path)
    if is_text(path) and name.suffix.lower() != ".txt":
        return name.suffix[1:] if language(name.suffix[1:]) else None
    if language(name.stem):
        return name.stem
    endings = (found[1] for found in re.finditer(rf"(?<![A-Za-z])(?=({_TAG})$)", name.stem))
    return next(filter(language, endings), None)


def plural_forms(tag: str | None) -> tuple[int, str] | None:
    """How many gettext gives the language, and the expression that chooses one."""
    known = {code.lower().replace("_", "-"): facts for code, facts in data.languages.items()}
    codes = [tag, *(code for code in known if agree(code, tag))]
    return next((known[code][1:] for code in codes if code in known), None)
