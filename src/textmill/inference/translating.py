"""Predicting with a translator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import torch
from pydantic import Field

from textmill.config import Config
from textmill.inference.predictor import Candidate, Prediction, Predictor
from textmill.inference.scoring import Ensemble, ModelScorer
from textmill.inference.search import Hypothesis, beam_search
from textmill.inference.splitting import split_text
from textmill.normalize import normalize
from textmill.text.ragged import Examples, Ragged
from textmill.text.vocabulary import EOS, SOS, SPECIALS, UNK
from textmill.training.batching import length_batches
from textmill.training.workers import MOST_WORKERS, map_on_cores

if TYPE_CHECKING:
    from textmill.translation.base.translator import Translator

T = TypeVar("T")
_CPU_TOKENS, _GPU_TOKENS = 12_000, 100_000  # In a batch, times its beams.
_FEWEST_TOKENS = 400
_SMALL_MODEL = 4_000_000  # Weights. A lone batch of a smaller model is quicker on one worker's cores than on all.
_SHORTEST_LIMIT = 32
_UNREAD_SCORE = -100.0


class TranslationSettings(Config):
    beam_size: int = Field(5, ge=1, le=100)
    length_penalty: float = Field(1.0, ge=0, le=5)
    """Scores are divided by the length to this power. Higher values favour longer translations."""
    shortlist: bool = False
    """Search only the tokens that training suggests for each sentence, which is quicker but can cost quality."""


@dataclass(frozen=True)
class Attention:
    source: list[str]
    output: list[str]
    weights: np.ndarray
    """(output, source), as the mean over the last layer's heads."""


class TranslationPredictor(Predictor):
    task = "translation"
    Settings = TranslationSettings

    def __init__(self, models: Sequence["Translator"], settings: TranslationSettings, key: str = "evaluate") -> None:
        self.models, self.codec, self.settings = models, models[0].codec, settings
        # A model drops most of a text much longer than any that it has seen.
        self._limit = min(self.codec.max_length, max(int(models[0].longest_source), _SHORTEST_LIMIT))
        self._small = sum(map(torch.numel, models[0].parameters())) < _SMALL_MODEL
        words = self.codec.tokenize.kind == "words"
        copies_unknown = words and self._attend(*[Ragged.from_lists([[EOS]])] * 2) is not None
        self._ensemble = Ensemble(models, copies_unknown, settings.shortlist)

    @property
    def max_length(self) -> int:
        return self._limit

    @torch.no_grad()
    def losses(self, examples: Examples) -> dict[str, float]:
        """The first model's loss per token when fed the references, and when fed its own guesses."""
        return {name: self.models[0].score(examples, ratio)["loss"] for name, ratio in [("loss", 1), ("free_loss", 0)]}

    def attention(self, text: str) -> Attention | None:
        """Where each token of the translation looked. None for a model with no attention."""
        (tokenized,) = self.codec.tokenize_inputs([text])
        source = self.codec.inputs.encode([tokenized]).trimmed(self.max_length)
        output = next((best.tokens for best in self._search(source, np.arange(1), 1)[0]), [])
        weights = self._attend(source, Ragged.from_lists([output]))
        if weights is None:
            return None
        first = [SPECIALS[SOS]] if self.models[0].source_has_sos else []
        pieces = self.codec.inputs.pieces(tokenized)[: self.max_length]
        return Attention(
            [*first, *pieces, SPECIALS[EOS]], [self.codec.targets.tokens[i] for i in [*output, EOS]], weights[0]
        )

    def _rank(self, texts: list[str], top: int) -> list[Prediction]:
        tokenized = self.codec.tokenize_inputs(texts)
        sources = self.codec.inputs.encode(tokenized)
        predictions = [Prediction("", 0.0, (Candidate("", 0.0),))] * len(texts)
        searched = (sources.lengths > 0) & (sources.lengths <= self.max_length)
        for row in _rows_with(sources, UNK):
            if not any(self.codec.inputs.tokens[token].strip(" ▁") for token in sources[row] if token != UNK):
                kept = Candidate(normalize(texts[row]), _UNREAD_SCORE)  # The model would make a sentence up.
                predictions[row], searched[row] = Prediction(kept.text, kept.score, (kept,)), False
        for found in self._in_batches(partial(self._translate, sources, tokenized, top), sources, searched, top):
            for row, best in found.items():
                predictions[row] = Prediction(best[0].text, best[0].score, tuple(best))
        for row in np.flatnonzero(sources.lengths > self.max_length).tolist():
            predictions[row] = self._in_parts(texts[row])
        return predictions

    def _in_batches(
        self, work: Callable[[np.ndarray], T], sources: Ragged, wanted: np.ndarray, top: int
    ) -> Iterable[T]:
        """`work` on the `wanted` rows, in batches of near-equal length, the longest first."""
        order, widths = np.argsort(sources.lengths, kind="stable"), sources.lengths + 4
        order, beams = order[wanted[order]], max(self.settings.beam_size, top)
        if self._ensemble.device.type != "cpu":
            return map(work, length_batches(order, widths, None, _GPU_TOKENS // beams)[::-1])
        # A few sentences are shared out among the cores too.
        share = max(_FEWEST_TOKENS, int(1.3 * widths.sum()) // torch.get_num_threads())
        batches = length_batches(order, widths, None, min(_CPU_TOKENS // beams, share))[::-1]
        return map_on_cores(work, batches, MOST_WORKERS if len(batches) > 1 or self._small else 1)

    def _translate(
        self, sources: Ragged, tokenized: list[str], top: int, rows: np.ndarray
    ) -> dict[int, list[Candidate]]:
        found = [(row, one) for row, best in zip(rows, self._search(sources, rows, top), strict=True) for one in best]
        candidates: dict[int, list[Candidate]] = {}
        for (row, one), copies in zip(found, self._copies(found, sources, tokenized), strict=True):
            candidates.setdefault(row, []).append(Candidate(self.codec.decode(one.tokens, copies), one.score))
        return candidates

    def _in_parts(self, text: str) -> Prediction:
        parts = split_text(normalize(text), lambda part: self.codec.encode([part]).lengths[0] <= self.max_length)
        translated = self._rank(parts, 1) if len(parts) > 1 else self._rank([""], 1)
        whole = Candidate(" ".join(part.text for part in translated), float(np.mean([p.score for p in translated])))
        return Prediction(whole.text, whole.score, (whole,), too_long=True)

    @torch.inference_mode()
    def _search(self, sources: Ragged, rows: np.ndarray, top: int) -> list[list[Hypothesis]]:
        batch, beams = sources.take(rows), max(self.settings.beam_size, top)
        scorer = ModelScorer(self._ensemble, batch, beams)
        return beam_search(
            scorer, self.models[0].longest_outputs(batch.lengths), beams, self.settings.length_penalty, top
        )

    @torch.inference_mode()
    def _attend(self, sources: Ragged, outputs: Ragged) -> np.ndarray | None:
        """(rows, output steps, padded source) of the first model."""
        model = self.models[0]
        source = model.pad_source(sources)
        weights = model(source, model.previous_tokens(source, model.pad_target(outputs)))[1]
        return None if weights is None else weights.mean(1).cpu().numpy()

    def _copies(
        self, found: list[tuple[int, Hypothesis]], sources: Ragged, tokenized: list[str]
    ) -> list[dict[int, str]]:
        """For each `<unk>` in each hypothesis, the source word that it attends to most."""
        copies: list[dict[int, str]] = [{} for _ in found]
        needy = [(index, row, one.tokens) for index, (row, one) in enumerate(found) if UNK in one.tokens]
        if needy:
            rows = np.array([row for _, row, _ in needy])
            weights = self._attend(sources.take(rows), Ragged.from_lists([tokens for _, _, tokens in needy]))
            assert weights is not None
            for (index, row, tokens), table in zip(needy, weights, strict=True):
                words = tokenized[row].split()
                attended = table[:, int(self.models[0].source_has_sos) :][:, : len(words)].argmax(1)
                copies[index] = {step: words[attended[step]] for step, token in enumerate(tokens) if token == UNK}
        return copies


def _rows_with(ids: Ragged, token: int) -> list[int]:
    return sorted(set((ids.offsets.searchsorted(np.flatnonzero(ids.values == token), "right") - 1).tolist()))
