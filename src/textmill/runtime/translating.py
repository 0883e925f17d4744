"""Predicting with a translator."""

from dataclasses import dataclass

import numpy as np

from textmill.runtime.codecs.codec import PairCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.normalize import normalize
from textmill.runtime.predictor import Candidate, Prediction, Predictor
from textmill.runtime.searching import Hypothesis, Searcher, TranslationSettings
from textmill.runtime.splitting import split_text

_SHORTEST_LIMIT = 32
_UNREAD_SCORE = -100.0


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

    @property
    def max_length(self) -> int:
        """A model drops most of a text much longer than any that it has seen."""
        return min(self.codec.max_length, max(self._searcher.longest_source, _SHORTEST_LIMIT))

    def attention(self, text: str) -> Attention | None:
        """Where each token of the translation looked. None for a model with no attention."""
        (tokenized,), inputs, targets = self.codec.tokenize_inputs([text]), self.codec.inputs, self.codec.targets
        source = inputs.encode([tokenized]).trimmed(self.max_length)
        output = next((best.tokens for best in self._searcher.search(source, self.settings, 1)[0]), [])
        weights = self._searcher.attend(source, Ragged.from_lists([output]))
        if weights is None:
            return None
        first = [inputs.tokens[inputs.start]] if self._searcher.source_has_sos else []
        pieces = [*first, *inputs.pieces(tokenized)[: self.max_length], inputs.tokens[inputs.end]]
        return Attention(pieces, [targets.tokens[token] for token in [*output, targets.end]], weights[0])

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        tokenized, inputs = self.codec.tokenize_inputs(texts), self.codec.inputs
        sources = inputs.encode(tokenized)
        predictions = [Prediction("", 0.0, (Candidate("", 0.0),))] * len(texts)
        searched = (sources.lengths > 0) & (sources.lengths <= self.max_length)
        for row in _rows_with(sources, inputs.unknown):
            if not any(inputs.tokens[token].strip(" ▁") for token in sources[row] if token != inputs.unknown):
                kept = Candidate(normalize(texts[row]), _UNREAD_SCORE)  # The model would make a sentence up.
                predictions[row], searched[row] = Prediction(kept.text, kept.score, (kept,)), False
        for row, best in self._translate(sources, tokenized, np.flatnonzero(searched), top).items():
            predictions[row] = Prediction(best[0].text, best[0].score, tuple(best))
        for row in np.flatnonzero(sources.lengths > self.max_length).tolist():
            predictions[row] = self._in_parts(texts[row])
        return predictions

    def _translate(
        self, sources: Ragged, tokenized: list[str], rows: np.ndarray, top: int
    ) -> dict[int, list[Candidate]]:
        searched = self._searcher.search(sources.take(rows), self.settings, top)
        found = [(row, one) for row, best in zip(rows.tolist(), searched, strict=True) for one in best]
        candidates: dict[int, list[Candidate]] = {}
        for (row, one), copies in zip(found, self._copies(found, sources, tokenized), strict=True):
            candidates.setdefault(row, []).append(Candidate(self.codec.decode(one.tokens, copies), one.score))
        return candidates

    def _in_parts(self, text: str) -> Prediction:
        parts = split_text(normalize(text), lambda part: self.codec.encode([part]).lengths[0] <= self.max_length)
        translated = self._rank(parts, 1) if len(parts) > 1 else self._rank([""], 1)
        whole = Candidate(" ".join(part.text for part in translated), float(np.mean([p.score for p in translated])))
        return Prediction(whole.text, whole.score, (whole,), too_long=True)

    def _copies(
        self, found: list[tuple[int, Hypothesis]], sources: Ragged, tokenized: list[str]
    ) -> list[dict[int, str]]:
        """For each `<unk>` in each hypothesis, the source word that it attends to most."""
        copies: list[dict[int, str]] = [{} for _ in found]
        unknown = self.codec.targets.unknown
        needy = [(index, row, one.tokens) for index, (row, one) in enumerate(found) if unknown in one.tokens]
        if needy:
            rows = np.array([row for _, row, _ in needy])
            weights = self._searcher.attend(sources.take(rows), Ragged.from_lists([tokens for _, _, tokens in needy]))
            assert weights is not None
            for (index, row, tokens), table in zip(needy, weights, strict=True):
                words = tokenized[row].split()
                attended = table[:, int(self._searcher.source_has_sos) : -1].argmax(1)
                copies[index] = {step: words[attended[step]] for step, token in enumerate(tokens) if token == unknown}
        return copies


def _rows_with(ids: Ragged, token: int) -> list[int]:
    return sorted(set((ids.offsets.searchsorted(np.flatnonzero(ids.values == token), "right") - 1).tolist()))
