"""From logits to honest probabilities.

Classes get one factor on their logits, which changes no prediction. Each label of a set gets a factor and a shift.
"""

from collections.abc import Mapping

import numpy as np

_LOWEST, _HIGHEST = 0.01, 100.0
_SUREST = 36.0
"""The largest logit whose sigmoid is below 1 in float64."""


def softmax(logits: np.ndarray) -> np.ndarray:
    table = np.exp(_from_top(logits))
    table /= table.sum(1, keepdims=True)
    return table


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-_SUREST, _SUREST)))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Undoes `sigmoid`."""
    return np.log(probabilities) - np.log1p(-probabilities)


def calibrated(logits: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """(rows, classes), under a model's `scale`. Only a model of label sets has a `shift` too."""
    if "shift" in weights:  # In float32, a sure label's probability would round to 1 and hide what drives it.
        return sigmoid(logits.astype(np.float64) * weights["scale"] + weights["shift"])
    return softmax(logits * weights["scale"].item())


def cross_entropy(logits: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """The mean over rows, under `weights` that sum to 1."""
    shifted = _from_top(logits)
    return float(weights @ (np.log(np.exp(shifted).sum(1)) - shifted[np.arange(len(classes)), classes]))


def fit_scale(logits: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """The factor that minimizes the cross-entropy, by Newton's method inside a shrinking bracket.

    As in Platt's method, n rows support a belief of only (n + 1) / (n + 2). Without that, a validation split with no
    mistake would make the model certain of everything.
    """
    if not len(classes):
        return 1.0
    logits = _from_top(logits)
    own = logits[np.arange(len(classes)), classes]
    others = (logits.sum(1) - own) / (logits.shape[1] - 1)
    wanted = weights @ (own + (others - own) / (len(classes) + 2))
    low, scale, high = _LOWEST, 1.0, _HIGHEST
    for _ in range(30):
        odds = np.exp(logits * scale)
        total, first = odds.sum(1), odds * logits
        mean = first.sum(1) / total
        slope = float(weights @ mean - wanted)
        curve = float(weights @ ((first * logits).sum(1) / total - mean**2))
        low, high = (low, scale) if slope > 0 else (scale, high)
        guess = scale - slope / max(curve, 1e-12)
        previous, scale = scale, guess if low <= guess <= high else (low * high) ** 0.5
        if abs(scale - previous) < 1e-3 * scale:
            break
    return scale


def _from_top(logits: np.ndarray) -> np.ndarray:
    """Each row less its maximum. In column order, NumPy reduces short rows many times faster."""
    logits = np.asfortranarray(logits)
    return logits - logits.max(1, keepdims=True)
