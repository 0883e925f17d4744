"""Translating a program's messages so that their layout stays."""

import re
import sys
from collections.abc import Iterable, Sequence

from textmill.errors import UserError
from textmill.languages import clash, language
from textmill.runtime.predictor import Predictor
from textmill.sources.formats.pairs import Languages, direction

_LAYOUT = re.compile(r"(^\s+|\s{2,}|\s$|[\n\r\t\f\v]|(?<= )\|(?= ))")
"""Line breaks, indentation and columns. Spaces at an end matter too, since a program may join its messages."""
_BRANCHING = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,|\$t\(|@(?:\.\w+)?:[\w(]")
"""ICU's choices, and references to other messages. They hold keywords, and differ from one language to another."""
_BLOCK_TEXTS = 2048


class Drafter:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, schema = predictor, predictor.codec.schema
        self.origin, self.target = schema.inputs[0], schema.target
        self.filled = self.left = 0

    def check_languages(self, name: object, stated: Languages) -> None:
        if any(map(clash, map(language, stated), map(language, (self.origin, self.target)), strict=False)):
            raise UserError(
                f"{name} is {direction(stated)}, but this model translates from {self.origin} to {self.target}"
            )

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Each line is translated alone."""
        pieces = [_LAYOUT.split(text) for text in texts]
        wanted = list(dict.fromkeys(piece for one in pieces for piece in one[::2] if piece.strip()))
        found: dict[str, str] = {}
        for start in range(0, len(wanted), _BLOCK_TEXTS):
            block = wanted[start : start + _BLOCK_TEXTS]
            found.update(zip(block, self._predictor.answer(block)[0], strict=True))
        return ["".join(_in_place_of(piece, found.get(piece)) for piece in one) for one in pieces]

    def takes(self, texts: Iterable[str]) -> bool:
        """Whether a message can be drafted, which is counted."""
        plain = not any(map(_BRANCHING.search, texts))
        self.filled += plain
        self.left += not plain
        return plain

    def report(self, mark: str) -> None:
        print(
            f"Filled in {self.filled:,} translation{'s' * (self.filled != 1)}{mark * bool(self.filled)}.",
            file=sys.stderr,
        )
        if self.left:
            print(
                f"warning: {self.left:,} left for a person, since they choose among forms, as ICU's plurals do, refer "
                "to other messages, or have no place in the file",
                file=sys.stderr,
            )


def _in_place_of(piece: str, translation: str | None) -> str:
    if not translation:
        return piece
    return piece[: len(piece) - len(piece.lstrip())] + translation + piece[len(piece.rstrip()) :]
