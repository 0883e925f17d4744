"""What the formats of translations share: pairs with a key, in languages that the file may state."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from textmill.errors import UserError
from textmill.languages import agree, clash, language
from textmill.runtime.normalize import fold
from textmill.sources.reading import Row, Table

Languages = tuple[str | None, str | None]
"""Of the source and the target, as a file states them."""
UNREVIEWED = "a fuzzy or unreviewed translation"
NOT_FOR_TRANSLATION = "a text that is not to be translated"
_TARGET_NAMES = ("msgstr", "target", "2")


class Pair(NamedTuple):
    line: int
    key: str
    source: str
    target: str
    languages: Languages
    fault: str | None = None
    """Why it is no example."""


def pair_table(name: str, pairs: Iterable[Pair], columns: Sequence[str], unit: str = "line") -> Table:
    """`columns` are two languages, in either order, or else any names for the source and the target."""
    check_two(name, columns)
    skipped: Counter[str] = Counter()

    def rows() -> Iterator[Row]:
        fitting, others = False, None
        for pair in pairs:
            backwards = is_backwards(columns[0], columns[1], pair.languages)
            fitting |= backwards is not None
            if backwards is None:
                others = pair.languages
                skipped["other languages"] += 1
            elif not pair.target.strip():
                skipped["no translation"] += 1
            elif pair.fault:
                skipped[pair.fault] += 1
            else:
                yield pair.line, [*((pair.target, pair.source) if backwards else (pair.source, pair.target)), pair.key]
        if others and not fitting:
            raise UserError(
                f"{name} is {direction(others)}, not from {columns[0]} to {columns[1]}; correct --from and --to"
            )

    return Table(name, [*columns, "id"], [0, 1], rows(), unit=unit, skipped=skipped)


def check_two(name: object, columns: Sequence[str]) -> None:
    if len(columns) != 2:
        raise UserError(f"{name} holds translations, which only a translator can learn from; give --from and --to")


@cache
def is_backwards(origin: str, to: str, stated: Languages) -> bool | None:
    """Whether the user's `origin` is the file's target. None if the file has other languages than those asked for."""
    asked, found = (language(origin), language(to)), tuple(map(language, stated))
    if fold(origin) in _TARGET_NAMES or (asked[0] != asked[1] and asked == found[::-1]):
        return True
    if not any(map(clash, asked, found, strict=False)):
        return False
    if agree(asked[0], found[1]) and not clash(asked[1], found[0]):
        return True
    return None


def direction(stated: Languages) -> str:
    return " ".join(f"{word} {tag}" for word, tag in zip(("from", "to"), stated, strict=True) if tag)
