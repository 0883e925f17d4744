"""The figures that follow from each row's expected and predicted class."""

from dataclasses import dataclass

import numpy as np

from textmill.evaluation.bootstrap import Interval, middle, resample


@dataclass(frozen=True)
class Confusion:
    """The confusion matrix as its filled cells, because there may be thousands of classes."""

    expected: np.ndarray
    predicted: np.ndarray
    counts: np.ndarray
    classes: int

    @classmethod
    def of(cls, expected: np.ndarray, predicted: np.ndarray, classes: int) -> Confusion:
        cells, counts = np.unique(expected.astype(np.int64) * classes + predicted, return_counts=True)
        return cls(cells // classes, cells % classes, counts, classes)

    def totals(self, counts: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each class: the rows that it got right, that it has, and that were given it."""
        counts = self.counts if counts is None else counts
        return (
            np.bincount(self.expected, counts * (self.expected == self.predicted), self.classes),
            np.bincount(self.expected, counts, self.classes),
            np.bincount(self.predicted, counts, self.classes),
        )

    def macro_f1(self, counts: np.ndarray | None = None) -> float:
        """Over the classes that are expected or predicted at least once."""
        right, support, given = self.totals(counts)
        present = support + given > 0
        return float(np.mean(2 * right[present] / (support + given)[present]))

    def macro_f1_interval(self) -> Interval:
        return middle([self.macro_f1(counts) for counts in resample(self.counts)])

    def per_class(self) -> dict[str, np.ndarray]:
        right, support, given = self.totals()
        return {
            "precision": right / np.maximum(given, 1),
            "recall": right / np.maximum(support, 1),
            "f1": 2 * right / np.maximum(support + given, 1),
            "rows": support.astype(int),
        }

    def excerpt(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The classes that take part in most mistakes, in their usual order, and the matrix among them."""
        right, support, given = self.totals()
        chosen = np.sort(np.argsort(2 * right - support - given, kind="stable")[:most])
        place = np.full(self.classes, -1)
        place[chosen] = np.arange(len(chosen))
        rows, columns = place[self.expected], place[self.predicted]
        inside = (rows >= 0) & (columns >= 0)
        matrix = np.zeros((len(chosen), len(chosen)), int)
        matrix[rows[inside], columns[inside]] = self.counts[inside]
        return chosen, matrix

    def commonest_mistakes(self, most: int) -> list[tuple[int, int, int]]:
        wrong = np.flatnonzero(self.expected != self.predicted)
        worst = wrong[np.argsort(-self.counts[wrong], kind="stable")[:most]]
        return [(int(self.expected[cell]), int(self.predicted[cell]), int(self.counts[cell])) for cell in worst]
