"""F1 over sets of labels, as functions of sums over the rows."""

import numpy as np


def f1_statistics(truth: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """From two arrays of (rows, labels): for each label its hits, and then how often each is expected or given."""
    return np.hstack([truth & chosen, truth.astype(np.int8) + chosen], dtype=np.int8)


def macro_f1(sums: np.ndarray) -> float:
    """Over the labels that are expected or given at least once. With none of either, nothing is wrong."""
    hits, mentions = np.split(sums, 2)
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0])) if mentions.any() else 1.0


def micro_f1(sums: np.ndarray) -> float:
    hits, mentions = np.split(sums, 2)
    return float(2 * hits.sum() / mentions.sum()) if mentions.any() else 1.0
