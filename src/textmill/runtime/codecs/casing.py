"""Giving lower-cased words their capitals back, so that a word-level translation reads as usual."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from textmill.config import Config


class Casing(Config):
    spellings: dict[str, str]
    """The commonest spelling inside a sentence, for the words where it is not the lower-case one."""
    capital_first: bool

    def restore(self, words: Sequence[str]) -> list[str]:
        cased = [self.spellings.get(word, word) for word in words]
        if self.capital_first and cased:
            cased[0] = cased[0][:1].upper() + cased[0][1:]
        return cased


def learn_casing(blocks: Iterable[Sequence[str]], known: Container[str]) -> Casing:
    inside: Counter[str] = Counter()
    capitals = 0
    for texts in blocks:
        for text in texts:
            capitals += text[:1].isupper() - text[:1].islower()
            inside.update(text.split()[1:])
    commonest = {word.lower(): word for word in sorted(inside, key=lambda word: (inside[word], word))}
    spellings = {lower: word for lower, word in sorted(commonest.items()) if lower != word and lower in known}
    return Casing(spellings=spellings, capital_first=capitals > 0)
