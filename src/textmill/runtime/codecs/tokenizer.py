"""Normalized text to tokens.

A tokenized text is still one string. Words are joined by single spaces, which no word holds. Characters and numbers
need no marking, and subwords are cut later, by the model that the vocab stage learns.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

from pydantic import Field

from textmill.config import Config
from textmill.errors import UserError

Tokenizer = Callable[[Sequence[str]], list[str]]


class TokenizeConfig(Config):
    kind: Literal["words", "characters", "subwords", "numbers"]
    language: str = "xx"
    """spaCy's code for the input's language; `xx` has rules that suit most."""
    target_language: str = "xx"
    max_length: int | None = Field(None, ge=1, le=1_000_000)
    """In tokens. By default 200 for a translator and 20,000 for a classifier."""


def make_tokenizer(kind: str, language: str) -> Tokenizer:
    if kind != "words":
        return list
    split = spacy_rules(language)
    return lambda texts: [
        " ".join([token.text for token in split(text.encode(errors="replace").decode())]) for text in texts
    ]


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


def detokenize(words: Sequence[str], language: str) -> str:
    """Words as a person would space them."""
    text: str = _moses(language).detokenize(list(words), unescape=False)
    # spaCy cuts English contractions and hyphenated words at other places than Moses does.
    return text.replace(" n't", "n't").replace(" - ", "-") if language == "en" else text


@cache
def _moses(language: str) -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(language)
