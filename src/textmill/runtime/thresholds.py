"""For each label of a set, the probability above which a row gets it."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from textmill.files import read_json

THRESHOLDS = "thresholds.json"
EVEN = 0.5
_LOWEST = 0.1
"""Below it, a label that the model has hardly learned would be given to row after row."""
_STEPS = 50
_PRIOR_ROWS = 2


def choose_thresholds(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """From calibrated probabilities of held-out rows, and their labels. Both are (rows, labels).

    Giving a row a label raises that label's F1 if its probability is over half of the best F1. The best F1 is much
    steadier than the threshold at which a few validation rows happen to reach it, so the threshold follows from that.
    """
    if not truth.any():
        return np.full(truth.shape[1], EVEN)
    rows, best = truth.sum(0), best_f1(probabilities, truth)
    usual = np.average(best, weights=rows)  # It stands in for a label with few validation rows, or none.
    return np.maximum((best * rows + usual * _PRIOR_ROWS) / (rows + _PRIOR_ROWS) / 2, _LOWEST).round(4)


def best_f1(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each label's highest F1 at any of `_STEPS` thresholds."""
    labels = truth.shape[1]
    cells = np.minimum((1 - probabilities) * _STEPS, _STEPS - 1).astype(int) * labels + np.arange(labels)
    given, right = (
        np.bincount(some, minlength=_STEPS * labels).reshape(_STEPS, labels).cumsum(0)
        for some in (cells.ravel(), cells[truth])
    )
    return np.max(2 * right / np.maximum(given + truth.sum(0), 1), 0)


def set_probability(probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """That each row has exactly the `chosen` labels, if labels were independent."""
    return np.where(chosen, probabilities, 1 - probabilities).prod(1, dtype=np.float64)


def thresholds_file(thresholds: np.ndarray, labels: Sequence[str]) -> dict[str, bytes]:
    return {THRESHOLDS: json.dumps(dict(zip(labels, thresholds.tolist(), strict=True)), indent=2).encode()}


def read_thresholds(bundles: Sequence[Path], labels: Sequence[str]) -> np.ndarray:
    """An ensemble takes the mean. A kind that has done away with `Classifier.extra_files` gets even odds."""
    saved = [read_json(folder / THRESHOLDS) for folder in bundles if (folder / THRESHOLDS).is_file()]
    return np.mean([[one[label] for label in labels] for one in saved] or [[EVEN] * len(labels)], axis=0)
