"""Translating single sentences, each with its spans kept."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from textmill.runtime.codecs.codec import PairCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.habits import Habits
from textmill.runtime.masking import Masked, maskings
from textmill.runtime.predictor import Candidate
from textmill.runtime.searching import Hypothesis, Searcher, TranslationSettings
from textmill.runtime.spans import blanked, find_spans
from textmill.runtime.unmasking import Alignment, Draft, locate, read_draft

_FAULT_COST, _LACK_COST = 0.5, 1.0  # In log-probability per token, chosen on validation rows.
UNREAD_SCORE = -100.0
_MOST_SPANS = 24
_LONGEST_SHORTHAND = 40  # In characters.
_SHORTHAND = re.compile("[A-Za-z]|[A-Z]{2,5}")


@dataclass(frozen=True)
class Sentence:
    given: str
    masked: Masked
    tokenized: str
    ids: list[int]
    """Empty if there is nothing to translate, from which the model would make a sentence up."""


@dataclass(frozen=True)
class _Option:
    sentence: Sentence
    tokens: list[int]
    words: list[str]
    """The tokens as written, with each `<unk>` copied from the source."""
    draft: Draft
    score: float


class SentenceTranslator:
    def __init__(self, codec: PairCodec, searcher: Searcher, max_length: int) -> None:
        self._codec, self._searcher, self._max_length = codec, searcher, max_length

    def read(self, given: str) -> Sentence | None:
        """None if it has too many tokens or spans for one search."""
        codec, text = self._codec, self._codec.tidied(given.strip())
        spans = codec.spans(text)
        if not any(map(str.isalnum, blanked(text, spans))) or _is_shorthand(given, codec.habits):
            return Sentence(given, Masked(text, ""), "", [])
        if len(spans) > _MOST_SPANS:
            return None
        sentence = self._encoded(given, next(maskings(text, spans, codec.habits)))
        return sentence if len(sentence.ids) <= self._max_length or len(given) < 2 else None

    def _encoded(self, given: str, masked: Masked) -> Sentence:
        inputs, (tokenized,) = self._codec.inputs, self._codec.tokenize_inputs([masked.text])
        ids = inputs.encode([tokenized]).values.tolist()
        if inputs.unknown in ids and not any(inputs.tokens[one][-1].isalnum() for one in ids):
            ids = []
        return Sentence(given, masked, tokenized, ids)

    def translate(self, sentences: list[Sentence], settings: TranslationSettings, top: int) -> list[list[Candidate]]:
        chosen = [options[:top] for options in self._options(sentences, settings, top)]
        needy = [option for options in chosen for option in options if option.draft.missing]
        alignments = map(self._alignment, needy, self._attend(needy), strict=True)
        found = []
        for sentence, options in zip(sentences, chosen, strict=True):
            scores: dict[str, float] = {}
            for option in options:
                if text := option.draft.finished(next(alignments) if option.draft.missing else None):
                    scores.setdefault(text, option.score)
            found.append([Candidate(*one) for one in (scores or {sentence.given.strip(): UNREAD_SCORE}).items()])
        return found

    def attention(
        self, sentences: list[Sentence], settings: TranslationSettings
    ) -> list[tuple[list[str], list[str], np.ndarray]]:
        """Each one's source tokens, output tokens and weights. A span is shown in the place of its stand-in."""
        inputs = self._codec.inputs
        best, maps = [options[0] for options in self._options(sentences, settings, 1) if options], []
        first, end = [inputs.tokens[inputs.start]] * self._searcher.source_has_sos, inputs.tokens[inputs.end]
        for option, table in zip(best, self._attend(best), strict=True):
            if table is not None:
                masked, draft = option.sentence.masked, option.draft
                holes = [(at, at + len(stand_in), span.text) for span, stand_in, at in masked.holes if stand_in]
                source = _relabelled(inputs.pieces(option.sentence.tokenized), masked.text, holes)
                output = _relabelled(option.words, draft.text, [edit[:3] for edit in draft.edits])
                maps.append(([*first, *source, end], [*output, end], table))
        return maps

    def _options(self, sentences: list[Sentence], settings: TranslationSettings, top: int) -> list[list[_Option]]:
        """Best first. While the best has a fault, the whole beam is searched under the next way to mask it.

        A sentence with a word for a stand-in is searched under every way, so those searches all go in one round.
        """
        found = self._first_search(sentences, settings, top)
        ways = {row: self._retries(sentences[row]) for row, options in enumerate(found) if options}
        unsure = {row for row in ways if sentences[row].masked.borrows_words}
        while retries := [
            (row, retry)
            for row in ways
            if row in unsure or found[row][0].draft.faults
            for retry in islice(ways[row], None if row in unsure else 1)
        ]:
            again = self._search([retry for _, retry in retries], settings, max(top, settings.beam_size))
            for (row, _), options in zip(retries, again, strict=True):
                found[row] = _distinct(found[row] + options)
        return [_distinct(_agreed(options) if row in unsure else options) for row, options in enumerate(found)]

    def _first_search(self, sentences: list[Sentence], settings: TranslationSettings, top: int) -> list[list[_Option]]:
        """With the same beams, further candidates must not change the answer. So any that beat it are left out."""
        found = self._search(sentences, settings, top)
        if top == 1 or not self._searcher.hurries:
            return found
        answers = self._search(sentences, settings.model_copy(update={"beam_size": max(settings.beam_size, top)}), 1)
        return [
            answer + [other for other in others if other.score <= answer[0].score] if answer else others
            for answer, others in zip(answers, found, strict=True)
        ]

    def _retries(self, sentence: Sentence) -> Iterator[Sentence]:
        spans = [hole.span for hole in sentence.masked.holes]
        for masked in dict.fromkeys(maskings(sentence.masked.original, spans, self._codec.habits)):
            if 0 < len((retry := self._encoded(sentence.given, masked)).ids) <= self._codec.max_length:
                yield retry

    def _search(self, sentences: list[Sentence], settings: TranslationSettings, top: int) -> list[list[_Option]]:
        if not sentences:
            return []
        codec, unknown = self._codec, self._codec.targets.unknown
        searched = self._searcher.search(Ragged.from_lists([one.ids for one in sentences]), settings, top)
        needy = [
            (one, best) for one, row in zip(sentences, searched, strict=True) for best in row if unknown in best.tokens
        ]
        tables = iter(self._tables([one.ids for one, _ in needy], [best.tokens for _, best in needy]))

        def option(sentence: Sentence, found: Hypothesis) -> _Option:
            copies = self._copies(sentence, found.tokens, next(tables)) if unknown in found.tokens else {}
            draft = read_draft(sentence.masked, codec.decode(found.tokens, copies), codec.habits)
            words = [copies.get(step, codec.targets.tokens[token]) for step, token in enumerate(found.tokens)]
            return _Option(sentence, found.tokens, words, draft, found.score - _FAULT_COST * draft.faults)

        return [[option(one, found) for found in row] for one, row in zip(sentences, searched, strict=True)]

    def _copies(self, sentence: Sentence, tokens: list[int], table: np.ndarray | None) -> dict[int, str]:
        """For each `<unk>`, the source word that it attends to most."""
        assert table is not None
        words, attended = sentence.tokenized.split(), table[:, int(self._searcher.source_has_sos) : -1].argmax(1)
        return {
            step: words[attended[step]] for step, token in enumerate(tokens) if token == self._codec.targets.unknown
        }

    def _attend(self, options: list[_Option]) -> list[np.ndarray | None]:
        return self._tables([option.sentence.ids for option in options], [option.tokens for option in options])

    def _tables(self, sources: list[list[int]], outputs: list[list[int]]) -> list[np.ndarray | None]:
        tables = self._searcher.attend(Ragged.from_lists(sources), Ragged.from_lists(outputs)) if sources else None
        return [*tables] if tables else [None for _ in sources]

    def _alignment(self, option: _Option, table: np.ndarray | None) -> Alignment:
        """With no attention, the translation is taken to follow the order of the source."""
        source = locate(self._codec.inputs.pieces(option.sentence.tokenized), option.sentence.masked.text)
        output = locate(option.words, option.draft.text)
        if table is None:
            weights = 1 - np.abs(np.linspace(0, 1, len(output))[:, None] - np.linspace(0, 1, len(source)))
        else:
            weights = table[: len(output), int(self._searcher.source_has_sos) :][:, : len(source)]
        return Alignment(source, output, weights)


def _is_shorthand(text: str, habits: Habits) -> bool:
    """As `x`, `N/A`, `OK` and `USD` are: a lone letter or two, or capitals that are no word of the sources."""
    if len(text) > _LONGEST_SHORTHAND or not habits.words:
        return False
    words = re.findall(r"\w+", blanked(text, find_spans(text)))
    return len(words) <= 2 and all(
        _SHORTHAND.fullmatch(word) and (len(word) == 1 or word == "OK" or word.lower() not in habits.usual)
        for word in words
    )


def _agreed(options: list[_Option]) -> list[_Option]:
    """A stand-in's own meaning can push out a word. So each loses by the words of the other maskings that it lacks."""
    best = {option.sentence.tokenized: option for option in reversed(options)}
    votes = Counter(word for option in best.values() for word in option.draft.words)

    def lack(option: _Option) -> float:
        return sum(votes[word] for word in votes.keys() - option.draft.words) / max(votes.total(), 1)

    return [replace(option, score=option.score - _LACK_COST * lack(option)) for option in options]


def _distinct(options: list[_Option]) -> list[_Option]:
    firsts: dict[tuple[str, ...], _Option] = {}
    for option in sorted(options, key=lambda option: -option.score):
        firsts.setdefault((option.sentence.tokenized, option.draft.text), option)
    return list(firsts.values())


def _relabelled(tokens: list[str], text: str, labels: Iterable[tuple[int, int, str]]) -> list[str]:
    """Each label on the first token in its range, and nothing on the others there."""
    shown, ranges = list(tokens), locate(tokens, text)
    for start, end, label in labels:
        inside = [index for index, (first, last) in enumerate(ranges) if start <= first < last <= end]
        if label != text[start:end]:
            for index in inside:
                shown[index] = label if index == inside[0] else ""
    return shown
