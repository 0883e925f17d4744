"""Normalized text to tokens.

A tokenized text is still one string. Words are joined by single spaces, which no word holds. Characters and numbers
need no marking, and subwords are cut later, by the model that the vocab stage learns or borrows.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

from pydantic import Field

from textmill.config import Config
from textmill.errors import UserError

Tokenizer = Callable[[Sequence[str]], list[str]]
JOINT = "\x1f"
"""Stands between two of a translator's words that touched. `str.split` takes it for a space."""


class TokenizeConfig(Config):
    kind: Literal["words", "characters", "subwords", "pretrained", "numbers"]
    language: str = "xx"
    """spaCy's code for the input's language; `xx` has rules that suit most."""
    target_language: str = "xx"
    max_length: int | None = Field(None, ge=1, le=1_000_000)
    """In tokens. By default 200 for a translator and 20,000 for a classifier, and with no limit for an encoder."""
    pretrained: str | None = None
    """The model whose tokens these are: its name on the hub, or a folder in `data/pretrained`."""
    revision: str | None = Field(None, coerce_numbers_to_str=True)
    """A commit, branch or tag on the hub. A codec holds the commit that was used, or the hash of the folder."""
    prefix: str | None = None
    """What a pretrained translator reads before each input. By default, T5's instruction for the two languages."""


def make_tokenizer(kind: str, language: str, joint: str = " ") -> Tokenizer:
    if kind != "words":
        return list
    split = spacy_rules(language)

    def tokenize(text: str) -> str:
        tokens = split(text.encode(errors="replace").decode())
        return "".join([token.text + (token.whitespace_ or joint) for token in tokens])[:-1]

    return lambda texts: list(map(tokenize, texts))


@cache
def spacy_rules(language: str) -> Any:
    """spaCy's rule-based tokenizer, which needs no downloaded pipeline."""
    import spacy

    try:
        return spacy.blank(language).tokenizer
    except ImportError as error:
        raise UserError(
            f"spaCy cannot split the language {language!r}; choose a code such as en, de or fr, xx for any language, "
            f"or the kind characters or subwords. spaCy says: {error}"
        ) from None
