"""Platt's calibration for each label of a set: a factor and a shift on its logit, fitted on held-out rows."""

import numpy as np

from textmill.runtime.calibration import sigmoid

_PULL = 3.0
"""Toward what all labels share, against the summed loss, so that a label's few rows change little."""
_LEAST_SCALE = 0.01


def binary_loss(logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The cross-entropy of each logit."""
    return np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - wanted * logits


def fit_platt(logits: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factors and the shifts, from two arrays of (rows, labels).

    As in Platt's method, n cases support a belief of only (n + 1) / (n + 2), so that rows with no mistake do not make
    the model certain. Each label's logits are taken from their mean, where a change of factor moves them least.
    """
    labels, yes = truth.shape[1], int(truth.sum())
    if not yes:
        return np.ones(labels, np.float32), np.zeros(labels, np.float32)
    wanted = np.where(truth, (yes + 1) / (yes + 2), 1 / (truth.size - yes + 2)).astype(np.float32)
    shared = _regress(logits.reshape(-1, 1), wanted.reshape(-1, 1), np.array([[1.0], [0.0]]), _PULL / 10)
    shared[0] = shared[0].clip(_LEAST_SCALE)
    start = (logits * shared[0] + shared[1]).astype(np.float32)
    middle = start.mean(0)
    stretch, lift = _regress(start - middle, wanted, np.stack([np.ones(labels), middle]), _PULL)
    stretch = stretch.clip(_LEAST_SCALE)
    return (stretch * shared[0]).astype(np.float32), (stretch * (shared[1] - middle) + lift).astype(np.float32)


def _regress(x: np.ndarray, wanted: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
    """Logistic regression of each column by Newton's method. `prior` and the result are (2, columns): slope, bias."""

    def logits(line: np.ndarray) -> np.ndarray:
        return x * line[0].astype(np.float32) + line[1].astype(np.float32)

    def loss(line: np.ndarray) -> np.ndarray:
        return binary_loss(logits(line), wanted).sum(0, dtype=np.float64) + pull * ((line - prior) ** 2).sum(0) / 2

    line, before = prior, loss(prior)
    for _ in range(30):
        p = sigmoid(logits(line))
        errors, spread = p - wanted, p * (1 - p)
        terms = errors * x, errors, spread * x * x, spread * x, spread
        *slope, xx, x1, ones = (term.sum(0, dtype=np.float64) for term in terms)
        gradient = np.array(slope) + pull * (line - prior)
        curve = np.array([[xx + pull, x1], [x1, ones + pull]]).T
        step = np.linalg.solve(curve, gradient.T[..., None])[..., 0].T
        step *= (step * gradient).sum(0) > 0.02  # Or that column has arrived.
        if not step.any():
            break
        for _ in range(20):
            if not (worse := (after := loss(line - step)) > before).any():
                break
            step[:, worse] /= 2
        line, before = line - step, after
    return line.copy()
