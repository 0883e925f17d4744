"""The words that drove a label: those without which its odds fall the most. Any classifier of text can be asked."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from textmill.runtime.predictor import Reason
from textmill.runtime.words import find_words

Odds = Callable[[list[str], np.ndarray], np.ndarray]
"""From texts, and the position of a label for each, to those labels' log odds."""
MOST_EXPLAINED = 20_000
"""Characters of a text."""
_MOST_REASONS = 5
_TRIED_ALONE, _GROUPS, _KEPT_GROUPS = 64, 24, 8
_TEXTS_AT_ONCE = 32
_LEAST_WEIGHT = 1e-3  # Above the rounding of a model that ignores the word.
_LEAST_SHARE, _NEIGHBOUR_SHARE = 0.1, 0.25
"""Of the weight of the strongest word or of the features, and of a neighbour's."""
_BYSTANDER_SHARE = 0.5
"""Of the features' weight. A whole text that weighs less has no say in a label that they give without it."""


class _Text:
    def __init__(self, text: str, rest: str, label: int) -> None:
        """`rest` follows the text, and stays as it is."""
        self.text, self.rest, self.label, self.words = text, rest, label, find_words(text)
        self.keys = [text[word.start : word.end].casefold() for word in self.words]
        self.places: dict[str, list[int]] = {}
        """For each different word, its positions in `words`."""
        for place, key in enumerate(self.keys):
            self.places.setdefault(key, []).append(place)

    def without(self, keys: Iterable[str]) -> str:
        """Every occurrence goes, since a model may ask only whether a word is there."""
        gone = sorted(self.words[place] for key in keys for place in self.places[key])
        starts, ends = [0, *(word.end for word in gone)], [*(word.start for word in gone), None]
        return "".join([self.text[start:end] for start, end in zip(starts, ends, strict=True)]) + self.rest

    def halves(self) -> list[str]:
        """The row with its texts empty, and with its features empty, if it has any."""
        return ["\t" * self.text.count("\t") + self.rest, self.text + "\t" * self.rest.count("\t")] if self.rest else []

    def suspects(self, odds_of: Odds) -> list[str]:
        """The words to try one by one. Where they are many, they are first tried in groups, and the best kept."""
        keys = list(self.places)
        while len(keys) > _TRIED_ALONE:
            groups = [keys[start::_GROUPS] for start in range(_GROUPS)]
            odds = odds_of([self.without(group) for group in groups], np.full(_GROUPS, self.label))
            keys = [key for best in np.argsort(odds, kind="stable")[:_KEPT_GROUPS] for key in groups[best]]
        return keys

    def reasons(self, keys: list[str], odds: list[float]) -> tuple[Reason, ...]:
        """`odds` are those of the whole row, of the row without each of `keys`, and of its `halves`."""
        weights = {key: odds[0] - without for key, without in zip(keys, odds[1:], strict=False)}
        no_text, no_features = odds[1 + len(keys) :] or (0.0, odds[0])
        features = odds[0] - no_features
        if no_text > 0 and features > _LEAST_WEIGHT and odds[0] - no_text < _BYSTANDER_SHARE * features:
            return ()
        found: list[Reason] = []
        shown: set[str] = set()
        least = max(_LEAST_WEIGHT, _LEAST_SHARE * max([features, *weights.values()]))
        for key in sorted(weights, key=weights.__getitem__, reverse=True):
            if len(found) == _MOST_REASONS or weights[key] < least:
                break
            if key not in shown:
                strong = {other for other in weights if weights[other] >= _NEIGHBOUR_SHARE * weights[key]} - shown
                span = max((self._widened(place, strong) for place in self.places[key][:_GROUPS]), key=len)
                shown.update(self.keys[place] for place in span)
                phrase = self.text[self.words[span[0]].start : self.words[span[-1]].end]
                found.append(Reason(phrase, weights[key]))
        return tuple(found)

    def _widened(self, place: int, strong: set[str]) -> range:
        """Where a script has no spaces, a character is shown with those beside it that weigh much too."""

        def joins(left: int, new: int) -> bool:
            if not 0 <= new < len(self.words) or abs(new - place) > 5:
                return False
            one, other = self.words[left : left + 2]
            return one.partial and other.partial and one.end == other.start and self.keys[new] in strong

        first = last = place
        while joins(first - 1, first - 1):
            first -= 1
        while joins(last, last + 1):
            last += 1
        return range(first, last + 1)


def find_reasons(texts: Sequence[tuple[str, str]], labels: Sequence[int], odds_of: Odds) -> list[tuple[Reason, ...]]:
    """For each text, with the features that follow it, the words that speak most for its label."""
    reasons = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        block = slice(start, start + _TEXTS_AT_ONCE)
        cases = [_Text(*text, label) for text, label in zip(texts[block], labels[block], strict=True)]
        suspects = [(case, case.suspects(odds_of)) for case in cases]
        trials = [[case.without([]), *(case.without([key]) for key in keys), *case.halves()] for case, keys in suspects]
        counts = list(map(len, trials))
        every = odds_of([text for some in trials for text in some], np.repeat(labels[block], counts))
        for (case, keys), odds in zip(suspects, np.split(every, np.cumsum(counts)[:-1]), strict=True):
            reasons.append(case.reasons(keys, odds.tolist()))
    return reasons
