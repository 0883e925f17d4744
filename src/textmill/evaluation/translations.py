"""Scoring a translator, a block of rows at a time, against the references as they were written."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from textmill.evaluation.bleu import Metric, is_unspaced, plain_bleu, translation_metrics
from textmill.evaluation.bootstrap import Score, interval
from textmill.evaluation.fidelity import lost_and_invented
from textmill.evaluation.findings import WORST_SHOWN, Findings, Heatmap, Table
from textmill.evaluation.scorer import Scorer, Subject
from textmill.languages import language_of
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.predictor import Prediction, Predictor
from textmill.runtime.translating import TranslationPredictor
from textmill.sources.rows import Block

_MAPS = 3
_MOST_IN_MAP = 60
_MOST_UNFAITHFUL = 200


class TranslationScorer(Scorer):
    headline: ClassVar[dict[str, str]] = {"bleu": "BLEU", "bleu_tokenized": "tokenized", "chrf": "chrF"}
    one_right_answer = False
    block_rows = 2048  # sacreBLEU holds every n-gram of a block's references.

    def __init__(self, predictor: TranslationPredictor, subject: Subject) -> None:
        from textmill.serving.modules import load_model

        self._predictor = predictor
        self._model: Any = load_model(subject.bundle)
        """For the losses, which a quicker runtime does not give."""
        self._untuned: Predictor | None = None
        if predictor.codec.tokenize.kind == "pretrained":
            from textmill.evaluation.untuned import untuned_predictor

            self._untuned = untuned_predictor(subject.bundle, predictor.settings.model_dump())
        self._metrics: dict[str, Metric] = {}
        self._statistics: dict[str, list[np.ndarray]] = defaultdict(list)
        self._losses: dict[str, float] = defaultdict(float)
        self._units = self._too_long = 0
        self._worst: list[tuple[str, str, str, float]] = []
        self._spans = {"spans_lost": 0, "spans_invented": 0}
        self._unfaithful: list[tuple[str, ...]] = []
        self._mapped: list[str] = []
        self._by_character = False

    def predict(self, texts: list[str]) -> list[Prediction]:
        return self._predictor.rank(texts)

    def scores(self, answers: list[Prediction]) -> list[float]:
        return [answer.score for answer in answers]

    def add(self, block: Block, answers: list[Prediction]) -> list[str]:
        outputs = [answer.text for answer in answers]
        codec, references = self._predictor.codec, block["target"]
        sources = codec.inputs.encode(block["input_tokens"])
        examples = codec.trim(Examples(sources, codec.targets.encode(block["target_tokens"])))
        self._too_long += int(np.sum(sources.lengths > self._predictor.max_length))
        if not self._metrics:
            self._by_character = is_unspaced(references)
            self._metrics = translation_metrics(_language(codec), self._by_character)
            lengths = {text: size for text, size in zip(block["input"], examples.inputs.lengths, strict=True) if size}
            self._mapped = heapq.nsmallest(_MAPS, lengths, key=lambda text: abs(lengths[text] - 12))
        for name, metric in self._metrics.items():
            self._statistics[name].append(metric.statistics(outputs, references))
        if self._untuned:
            before = self._untuned.predict(block["input"])
            for name in "bleu", "chrf":
                self._statistics[f"{name}_untuned"].append(self._metrics[name].statistics(before, references))
        units = int(examples.targets.lengths.sum()) + len(examples)  # Each row ends in <eos>.
        for name, forcing in ("loss", 1), ("free_loss", 0):
            self._losses[name] += units * self._model.score(examples, forcing)["loss"]
        self._units += units
        scores = map(self._metrics["chrf"].score, self._statistics["chrf"][-1])
        self._worst += [
            row for row in zip(block["input"], references, outputs, scores, strict=True) if row[1] != row[2]
        ]
        self._worst = heapq.nsmallest(WORST_SHOWN, self._worst, key=lambda row: row[3])
        for text, output in zip(block["input"], outputs, strict=True):
            self._check_spans(text, output)
        return outputs

    def _check_spans(self, text: str, output: str) -> None:
        lost, invented = lost_and_invented(text, output, self._predictor.codec)
        self._spans["spans_lost"] += len(lost)
        self._spans["spans_invented"] += len(invented)
        if (lost or invented) and len(self._unfaithful) < _MOST_UNFAITHFUL:
            self._unfaithful.append((text, output, " ".join(lost), " ".join(invented)))

    def finish(self, seen: np.ndarray, found: Findings) -> None:
        for name, metric in self._metrics.items():
            statistics = np.concatenate(self._statistics[name])
            parts = {name: statistics} | (
                {"bleu_unseen": statistics[~seen]} if name == "bleu" and not seen.all() else {}
            )
            if untuned := self._statistics.get(f"{name}_untuned"):
                parts[f"{name}_untuned"] = np.concatenate(untuned)
            for title, part in parts.items():
                found.metrics[title], found.intervals[title] = metric.score(part.sum(0)), interval(part, metric.score)
        found.metrics |= {name: total / self._units for name, total in self._losses.items()} | self._spans
        found.metrics["perplexity"] = math.exp(min(found.metrics["loss"], 100))
        found.details["signatures"] = {name: metric.signature for name, metric in self._metrics.items()}
        found.details["bleu_by_character"] = self._by_character
        if self._too_long:
            found.warnings.append(f"{self._predictor.too_long_message(self._too_long)}.")
        if self._by_character:
            found.warnings.append("The references are written without spaces, so BLEU counts characters, not words.")
        found.tables.append(
            Table("Spans lost or invented", ("Input", "Predicted", "Lost", "Invented"), self._unfaithful)
        )
        found.tables.append(Table("The worst translations", ("Input", "Expected", "Predicted", "chrF"), [*self._worst]))
        for number, text in enumerate(self._mapped, 1):
            if (seen_by := self._predictor.attention(text)) is not None and seen_by.weights.any():
                shown = slice(_MOST_IN_MAP)
                weights, sides = seen_by.weights[shown, shown], (seen_by.output[shown], seen_by.source[shown])
                found.heatmaps.append(
                    Heatmap(f"attention_{number}", "Attention", ("Output", "Source"), *sides, weights, weights)
                )

    @staticmethod
    def statistics(rows: Iterator[list[str]], evaluation: dict[str, Any]) -> tuple[np.ndarray, Score]:
        bleu, parts = plain_bleu(evaluation["bleu_by_character"]), []
        while block := list(islice(rows, TranslationScorer.block_rows)):
            _, references, outputs = zip(*block, strict=True)
            parts.append(bleu.statistics(outputs, references))
        return np.concatenate(parts), bleu.score


def _language(codec: Codec) -> str:
    """For Moses: `tokenize.target_language`, or else the language that the target column is named for."""
    names = codec.tokenize.target_language, language_of(codec.schema.target) or "xx"
    return next((name for name in names if name != "xx" and re.fullmatch("[a-z]{2}", name)), "en")
