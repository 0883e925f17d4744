"""How good a classifier's probabilities are: ROC, precision and recall, and calibration.

Importing scikit-learn would take longer than the rest of a small evaluation. The tests hold these to its figures.
"""

from dataclasses import dataclass

import numpy as np

GRID = np.linspace(0, 1, 501)
_BINS = 15


@dataclass(frozen=True)
class Curve:
    """One class against the rest."""

    roc_auc: float
    average_precision: float
    true_rate: np.ndarray
    """At each false positive rate of `GRID`."""
    precision: np.ndarray
    """At each recall of `GRID`."""


def curve(scores: np.ndarray, positive: np.ndarray) -> Curve | None:
    """None unless there are rows of both kinds."""
    if positive.all() or not positive.any():
        return None
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)  # No threshold parts equal scores.
    hits = np.cumsum(positive[order])[ends]
    precision = hits / (ends + 1)
    recall, false_rate = (np.append(0, count / count[-1]) for count in (hits, ends + 1 - hits))
    return Curve(
        float(np.trapezoid(recall, false_rate)),
        float(np.sum(np.diff(recall) * precision)),
        np.interp(GRID, false_rate, recall),
        precision[np.searchsorted(recall[1:], GRID)],
    )


def calibration(confidence: np.ndarray, right: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean gap over 15 equal bins, and (filled bins, 3): mean confidence, accuracy, share of rows."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    rows, claimed, hits = (np.bincount(bins, weights) for weights in (None, confidence, right))
    filled = rows > 0
    figures = [claimed[filled] / rows[filled], hits[filled] / rows[filled], rows[filled] / len(bins)]
    return float(np.abs(claimed - hits).sum() / len(bins)), np.column_stack(figures)
