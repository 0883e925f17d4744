"""A correction of a classifier's logits, fitted on validation rows, that pays most where the classes are ordered.

A linear model learns each star rating apart. Only the direction from bad to good is learned well, since every row
teaches it. What sets three stars apart from both ends is mostly noise, and it drowns the middle ratings.
"""

from typing import NamedTuple

import numpy as np

from textmill.runtime.calibration import cross_entropy, fit_scale, softmax

_FEWEST_ROWS, _MOST_CLASSES = 30, 11
_PENALTY = 4.0
"""On the square of each change, against the summed loss, so that a few rows change little."""


class Mixing(NamedTuple):
    """The better logits are `logits @ matrix + shift`."""

    matrix: np.ndarray
    shift: np.ndarray


def fit_mixing(logits: np.ndarray, classes: np.ndarray) -> Mixing | None:
    """One factor for the direction in which the logits vary most, one for all others, and a shift for each class.

    That direction is the classes' order, whatever their names. None if the rows are too few or the classes too many.
    """
    rows, count = logits.shape
    if rows < _FEWEST_ROWS or count > _MOST_CLASSES:
        return None
    scale, same = fit_scale(logits, classes, np.full(rows, 1 / rows)), np.eye(count)
    centring = same - 1 / count
    start = scale * logits @ centring
    mean = start.mean(0)
    axis = np.linalg.eigh((start - mean).T @ (start - mean))[1][:, -1]
    parts = np.stack([np.outer(axis, axis), same - np.outer(axis, axis)])
    changes = np.concatenate([(start - mean) @ parts, np.broadcast_to(same[:, None], (count, rows, count))])
    amounts = _best_amounts(start, changes, classes)
    stretch = np.tensordot(amounts[:2], parts, 1)
    matrix, shift = centring @ (same + stretch), (amounts[2:] - mean @ stretch) / scale
    return Mixing(matrix.astype(np.float32), shift.astype(np.float32))


def _best_amounts(start: np.ndarray, changes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How much of each of the (changes, rows, classes) to add to the logits, by Newton's method."""
    rows, flat = np.arange(len(classes)), changes.reshape(len(changes), -1)

    def changed(amounts: np.ndarray) -> np.ndarray:
        return start + (amounts @ flat).reshape(start.shape)

    def loss(amounts: np.ndarray) -> float:
        return cross_entropy(changed(amounts), classes, np.ones(len(rows))) + _PENALTY * (amounts @ amounts) / 2

    amounts = np.zeros(len(changes))
    for _ in range(20):
        weighted = changes * softmax(changed(amounts))
        expected = weighted @ np.ones(start.shape[1])
        slope = (expected - changes[:, rows, classes]).sum(1) + _PENALTY * amounts
        curve = weighted.reshape(flat.shape) @ flat.T - expected @ expected.T + _PENALTY * np.eye(len(changes))
        step, before = np.linalg.solve(curve, slope), loss(amounts)
        if step @ slope < 1e-2:
            break
        while loss(amounts - step) > before:
            step /= 2
        amounts -= step
    return amounts
