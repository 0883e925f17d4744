"""Writing a sentence in capitals, in Title Case or with accents as the training sources would have it."""

import re
import unicodedata

from textmill.runtime.habits import Habits
from textmill.runtime.spans import blanked, find_spans

WORD = re.compile(r"[^\W\d_]+")
_MINOR = 4  # Title Case may leave words of up to this many letters in lower case.
_NEARLY_ALL = 0.99


def recase(sentence: str, habits: Habits, alphabet: frozenset[str]) -> str:
    """Spans stay as they are, and so does a word that the model could not read either way."""
    if sentence[1:].islower() and (sentence[0].isupper() or habits.capital_share < _NEARLY_ALL):
        return sentence
    matches = list(WORD.finditer(blanked(sentence, find_spans(sentence))))
    words = [match[0] for match in matches]
    whole = _is_styled(words, habits)
    parts, done = [], 0
    for match, word in zip(matches, words, strict=True):
        stressed = word.isupper() and _is_stressed(word, habits)
        spelled = _usual(word, habits) if whole or stressed else word
        opens = not done and not any(map(str.isalnum, sentence[: match.start()]))
        if opens and habits.capital_share >= (0.5 if whole or stressed else _NEARLY_ALL):
            spelled = spelled[0].upper() + spelled[1:]
        parts += [sentence[done : match.start()], spelled if alphabet.issuperset(spelled) else word]
        done = match.end()
    return "".join(parts) + sentence[done:]


def unaccented(text: str, habits: Habits, alphabet: frozenset[str]) -> str:
    """`café` as `cafe`, if the model knows only that. A name keeps its accents, and so does any other span."""
    if text.isascii() or alphabet.issuperset(text):
        return text
    letters = list(text)
    for match in WORD.finditer(blanked(text, find_spans(text))):
        bare = "".join(unicodedata.normalize("NFD", char)[0] for char in match[0])
        if not alphabet.issuperset(match[0]) and habits.usual.get(bare.lower(), "").islower():
            letters[match.start() : match.end()] = bare
    return "".join(letters)


def _is_styled(words: list[str], habits: Habits) -> bool:
    """Capitals that training also shows, as in names, keywords and German nouns, are no sign of a style."""
    if all(word.isupper() for word in words):
        return any(len(word) > 1 and word not in habits.spellings for word in words)
    capitals = [word for word in words[1:] if word[0].isupper()]
    lower = [word for word in words if word[0].islower()]
    if len(lower) > len(capitals) + 1 or any(len(word) > _MINOR for word in lower):
        return False
    odd = [word for word in capitals if not habits.words or habits.usual.get(word.lower(), word).islower()]
    new = [word for word in odd if word.istitle() and word not in habits.spellings]
    return len(new) > len(lower) / 3 or (len(odd) > 2 * len(lower) + 1 and not habits.has_keywords)


def _is_stressed(word: str, habits: Habits) -> bool:
    return len(word) > 1 and word not in habits.spellings and word.lower() in habits.usual and not habits.has_keywords


def _usual(word: str, habits: Habits) -> str:
    """`McCoy` is in neither style, so it stays."""
    if word.islower() or not (word.isupper() or word.istitle()):
        return word
    return habits.usual.get(word.lower(), word.capitalize() if habits.capital_nouns else word.lower())
