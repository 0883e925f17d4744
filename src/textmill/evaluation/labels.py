"""Scoring a classifier, a block of rows at a time."""

import heapq
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from textmill.evaluation.bootstrap import Score, wilson
from textmill.evaluation.canvas import drawable
from textmill.evaluation.confusion import Confusion
from textmill.evaluation.findings import WORST_SHOWN, Findings, Heatmap, Table, listed
from textmill.evaluation.overlap import counted
from textmill.evaluation.plane import plane_pictures
from textmill.evaluation.precision import describe_precision, withheld_right
from textmill.evaluation.scorer import Scorer, Subject
from textmill.evaluation.sureness import MOST_SCORES, describe_calibration, describe_curves
from textmill.runtime.codecs.numbers import Scaler
from textmill.runtime.labelling import LabelPredictor
from textmill.sources.rows import Block

_MOST_IN_MATRIX = 80


class LabelScorer(Scorer):
    headline: ClassVar[dict[str, str]] = {"accuracy": "accuracy %", "macro_f1": "macro-F1 %"}
    scale, one_right_answer, is_share = 100, True, True

    def __init__(self, predictor: LabelPredictor, subject: Subject) -> None:
        summary, split = subject.summary, subject.split
        self._predictor, self._subject, self._split = predictor, subject, split
        self._train_counts: dict[str, int] = summary["train"]["classes"]
        self._new = sorted(set(summary[split]["classes"]) - set(predictor.labels))
        self._names = [*predictor.labels, *self._new]
        self._ids = {name: index for index, name in enumerate(self._names)}
        self._share = min(1.0, MOST_SCORES / (summary[split]["rows"] * len(predictor.labels)))
        self._random = np.random.default_rng(0)
        self._blocks: list[tuple[np.ndarray, ...]] = []
        self._worst: list[tuple[str, str, str, float]] = []
        self.block_rows = math.ceil(MOST_SCORES / len(predictor.labels))

    def predict(self, texts: list[str]) -> np.ndarray:
        return self._predictor.probabilities(texts)

    def scores(self, table: np.ndarray) -> list[float]:
        """Beside an empty answer, the probability of the label that was withheld."""
        return table[np.arange(len(table)), self._predictor.decide(table)].tolist()

    def add(self, block: Block, table: np.ndarray) -> list[str]:
        """Take in a block's probabilities, and return its answers."""
        names, rows = self._names, np.arange(len(table))
        expected, predicted = np.array([self._ids[label] for label in block["target"]]), self._predictor.decide(table)
        confidence, known = table[rows, predicted], expected < table.shape[1]
        kept, answered = self._random.random(len(table)) < self._share, self._predictor.answered(table)
        self._blocks.append(
            (expected, predicted, confidence, answered, table[known, expected[known]], table[kept], expected[kept])
        )
        wrong = np.flatnonzero(expected != predicted)
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")[:WORST_SHOWN]]:
            self._worst.append(
                (block["input"][row], block["target"][row], names[predicted[row]], float(confidence[row]))
            )
        self._worst = heapq.nlargest(WORST_SHOWN, self._worst, key=lambda error: error[3])
        return [names[index] if sure else "" for index, sure in zip(predicted.tolist(), answered.tolist(), strict=True)]

    def finish(self, seen: np.ndarray, found: Findings) -> None:
        if isinstance(self._predictor.codec.inputs, Scaler) and len(self._predictor.codec.inputs) == 2:
            found.pictures |= plane_pictures(self._predictor, self._subject)
        columns = map(np.concatenate, zip(*self._blocks, strict=True))
        expected, predicted, confidence, answered, truth, scores, scored = columns
        right, confusion = expected == predicted, Confusion.of(expected, predicted, len(self._names))
        majority = max(self._train_counts, key=self._train_counts.__getitem__)
        shares = {
            "accuracy": right,
            "majority_accuracy": expected == self._ids[majority],
            "accuracy_unseen": right[~seen],
        }
        for name, hits in shares.items():
            if len(hits):
                found.metrics[name], found.intervals[name] = float(hits.mean()), wilson(int(hits.sum()), len(hits))
        found.metrics["macro_f1"], (low, high) = confusion.macro_f1(), confusion.macro_f1_interval()
        if low < high:  # With every row right, resampling shows no doubt, though there is some.
            found.intervals["macro_f1"] = low, high
        if len(truth):
            found.metrics["loss"] = abs(float(np.log(np.maximum(truth, 1e-30), dtype=np.float64).mean()))
        if self._predictor.settings.precision:
            describe_precision(self._predictor, self._split, confidence, right, answered, found)
        self._rank(scores, scored, found)
        describe_calibration(confidence, right, found)
        found.tables.append(
            Table("The surest mistakes", ("Input", "Expected", "Predicted", "Probability"), [*self._worst])
        )
        self._describe_classes(confusion, found)
        drawn = zip(drawable(self._names), self._names, strict=True)
        numbered = [(shown, name) for shown, name in drawn if shown.startswith("#") and not name.startswith("#")]
        found.tables.append(Table("Classes that the pictures show by number", ("Number", "Class"), [*numbered]))
        if found.metrics["accuracy"] <= found.metrics["majority_accuracy"]:
            found.warnings.append(f"The model does no better than always answering {listed([majority])}.")
        if self._new:
            rows = counted(int(np.sum(expected >= len(self._predictor.labels))), "row")
            where = f"{counted(len(self._new), 'class')} only in {self._split}, not in train"
            found.warnings.append(f"{where}, so {rows} cannot be right: {listed(self._new)}.")
        if single := [name for name, count in self._train_counts.items() if count == 1]:
            found.warnings.append(f"{counted(len(single), 'class')} with one training row: {listed(single)}.")

    @staticmethod
    def statistics(rows: Iterator[list[str]], evaluation: dict[str, Any]) -> tuple[np.ndarray, Score]:
        withheld = withheld_right(evaluation)
        right = np.fromiter((wanted == given if given else next(withheld, 0) for _, wanted, given in rows), np.int32)
        return np.column_stack([right, np.ones_like(right)]), lambda sums: float(sums[0] / sums[1])

    def _rank(self, scores: np.ndarray, expected: np.ndarray, found: Findings) -> None:
        classes = [self._predictor.positive] if scores.shape[1] == 2 else range(scores.shape[1])
        names = drawable(self._names)
        columns = ((names[at], scores[:, at], expected == at) for at in classes)
        describe_curves(columns, self._split, self._share < 1, found)

    def _describe_classes(self, confusion: Confusion, found: Findings) -> None:
        names, figures = self._names, confusion.per_class()
        rows = list(zip(names, *(np.round(column, 6).tolist() for column in figures.values()), strict=True))
        found.details["classes"] = {name: dict(zip(figures, values, strict=True)) for name, *values in rows}
        if len(names) > 2:
            pairs = [(names[one], names[other], count) for one, other, count in confusion.commonest_mistakes(15)]
            found.tables.append(Table("The commonest mistakes", ("Expected", "Predicted", "Rows"), [*pairs]))
        rows.sort(key=lambda row: (row[4] == 0, row[3]))
        found.tables.append(Table("Classes, weakest first", ("Class", "Precision", "Recall", "F1", "Rows"), rows))
        chosen, matrix = confusion.excerpt(_MOST_IN_MATRIX)
        title = "Confusion" + f" among the {len(chosen)} most mistaken of {len(names):,} classes" * (
            len(chosen) < len(names)
        )
        labels, shades = [names[index] for index in chosen], matrix / np.maximum(figures["rows"][chosen], 1)[:, None]
        found.heatmaps.append(Heatmap("confusion", title, ("Expected", "Predicted"), labels, labels, matrix, shades))
