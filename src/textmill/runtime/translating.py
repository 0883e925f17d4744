"""Predicting with a translator: a text is cut into parts that the model can take, and their translations joined."""

import heapq
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np

from textmill.runtime.codecs.codec import PairCodec
from textmill.runtime.normalize import normalize
from textmill.runtime.predictor import Candidate, Prediction, Predictor
from textmill.runtime.searching import Searcher, TranslationSettings
from textmill.runtime.sentences import UNREAD_SCORE, Sentence, SentenceTranslator
from textmill.runtime.spans import UNSPACED
from textmill.runtime.splitting import halve, split_at_dividers, split_sentences

_SHORTEST_LIMIT = 32
_PARAGRAPH = 100  # In tokens. A bundle with no habits is taken to know paragraphs if it has read a longer source.
_WIDE_MARK = re.compile("[\u3000-\u303f\uff00-\uffef]")


@dataclass(frozen=True)
class Attention:
    source: list[str]
    output: list[str]
    weights: np.ndarray
    """(output, source), as the mean over the last layer's heads."""


class TranslationPredictor(Predictor):
    task = "translation"
    too_long_fate = "translated in parts"
    codec: PairCodec
    settings: TranslationSettings

    def __init__(self, codec: PairCodec, searcher: Searcher, settings: TranslationSettings) -> None:
        self.codec, self._searcher, self.settings = codec, searcher, settings
        self._sentences = SentenceTranslator(codec, searcher, self.max_length)
        self._together = codec.habits.sentences or (_PARAGRAPH if searcher.longest_source > _PARAGRAPH else 1)

    @property
    def max_length(self) -> int:
        """A model drops most of a text much longer than any that it has seen."""
        return min(self.codec.max_length, max(self._searcher.longest_source, _SHORTEST_LIMIT))

    def attention(self, text: str) -> Attention | None:
        """Where each token of the translation looked, for as many sentences as `tokenize.max_length` holds.

        None for a model with no attention, or a text with nothing to translate.
        """
        parts = [part for part in self._parts(text) if part.ids]
        parts = parts[: np.cumsum([len(part.ids) for part in parts]).searchsorted(self.codec.max_length, "right")]
        maps = self._sentences.attention(parts, self.settings)
        if not maps:
            return None
        source, output = ([token for one in maps for token in one[side]] for side in (0, 1))
        weights, row, column = np.zeros((len(output), len(source)), np.float32), 0, 0
        for *_, table in maps:
            weights[row : row + len(table), column : column + table.shape[1]] = table
            row, column = row + len(table), column + table.shape[1]
        return Attention(source, output, weights)

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        parts = list(map(self._parts, texts))
        found = iter(self._sentences.translate([one for row in parts for one in row if one.ids], self.settings, top))
        predictions = []
        for text, row in zip(texts, parts, strict=True):
            if read := list(islice(found, sum(bool(part.ids) for part in row))):
                candidates = _combined(row, read, top)
            else:
                candidates = [Candidate(text, UNREAD_SCORE) if row else Candidate("", 0.0)]
            too_long = sum(len(part.ids) for part in row) > self.max_length
            predictions.append(Prediction(candidates[0].text, candidates[0].score, tuple(candidates), too_long))
        return predictions

    def _parts(self, text: str) -> list[Sentence]:
        text = normalize(text)
        sides = split_at_dividers(text, self.codec.alphabet) if text else []
        runs = [run for side in sides for run in split_sentences(side, self.codec.habits, self._together)]
        return [part for run in runs for part in self._fitting(run)]

    def _fitting(self, text: str) -> list[Sentence]:
        if whole := self._sentences.read(text):
            return [whole]
        sentences = split_sentences(text, self.codec.habits)
        middle = len(sentences) // 2
        halves = ("".join(sentences[:middle]), "".join(sentences[middle:])) if middle else halve(text)
        return [part for half in halves for part in self._fitting(half)]


def _combined(parts: list[Sentence], found: list[list[Candidate]], top: int) -> list[Candidate]:
    """The best translation of every part, and then those that differ from it in one part at the least cost."""
    if len(parts) == 1:
        return found[0]
    read = [index for index, part in enumerate(parts) if part.ids]
    texts, total = [part.given.strip() for part in parts], sum(best.score for best, *_ in found)
    changes = []
    for index, (best, *others) in zip(read, found, strict=True):
        texts[index] = best.text
        changes += [(best.score - other.score, index, other.text) for other in others]
    return [
        Candidate(_joined(parts, [*texts[:index], text, *texts[index + 1 :]]), (total - cost) / len(found))
        for cost, index, text in [(0.0, 0, texts[0]), *heapq.nsmallest(top - 1, changes)]
    ]


def _joined(parts: list[Sentence], texts: list[str]) -> str:
    """A space follows a part if one did in the source, unless one of the two scripts has none."""
    pieces = []
    for part, text in zip(parts[:-1], texts, strict=False):
        last = part.given[-1]
        if part.given.rstrip()[-1].isalnum():  # The sentence goes on, so a full stop is the model's own.
            text = text.removesuffix(".")
        spaced = (last in " .!?" or _is_unspaced(last)) and not _is_unspaced(text[-1:])
        pieces.append(text + " " * spaced)
    return "".join([*pieces, texts[-1]]).strip()


def _is_unspaced(char: str) -> bool:
    return bool(UNSPACED.match(char) or _WIDE_MARK.match(char))
