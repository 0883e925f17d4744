"""What a translator's training pairs show about the text that it can read. The defaults are for a bundle without."""

from functools import cached_property

from pydantic import Field

from textmill.config import Config


class Habits(Config):
    alphabet: str | None = None
    """The characters of the sources, without the symbols that are too rare to have been learned."""
    words: tuple[str, ...] = ()
    """Of the sources, as they are spelled inside a sentence, the commonest first."""
    capital_share: float = 0.5
    """Of the sources, those that start with a capital."""
    sentences: int | None = None
    """How many a source may hold."""
    openers: tuple[str, ...] = ()
    """The words that most often start a sentence."""
    abbreviations: tuple[str, ...] = ()
    copied: dict[str, str] = Field(default_factory=dict)
    """The spans and names that the targets repeat, each with its kind, the commonest first."""
    numerals: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """For a number that the targets spell out, its word in the sources and in the targets."""
    rewritten: tuple[str, ...] = ()
    """The kinds of span that these pairs are there to change, as when they turn figures into words."""

    @cached_property
    def spellings(self) -> frozenset[str]:
        return frozenset(self.words)

    @cached_property
    def usual(self) -> dict[str, str]:
        """The commonest spelling of each lower-cased word."""
        return {word.lower(): word for word in reversed(self.words)}

    @cached_property
    def has_keywords(self) -> bool:
        """Whether words in capitals are common, as in SQL, so that a new one is a keyword and not a stressed word."""
        return sum(len(word) > 1 and word.isupper() for word in self.words) > 0.05 * len(self.words)

    @cached_property
    def capital_nouns(self) -> bool:
        """As in German, where a word that training never showed most likely has a capital."""
        return sum(word.istitle() for word in self.words) > 0.45 * len(self.words)
