"""Cutting a split into batches with little padding."""

from collections.abc import Iterable

import numpy as np


def length_batches(order: np.ndarray, widths: np.ndarray, rows: int | None, tokens: int | None) -> list[np.ndarray]:
    """Cut `order` into runs of at most `rows` rows, and at most `tokens` tokens once padded to their widest row."""
    if tokens is None:
        rows = rows or 64
        return [order[start : start + rows] for start in range(0, len(order), rows)]
    widths = np.maximum(widths[order], 1)
    batches, start = [], 0
    while start < len(order):
        window = widths[start : start + min(rows or tokens, tokens // widths[start] + 1)]
        padded = np.maximum.accumulate(window) * np.arange(1, len(window) + 1)
        size = max(1, int(np.searchsorted(padded, tokens, side="right")))
        batches.append(order[start : start + size])
        start += size
    return batches


def shuffled_batches(
    keys: list[np.ndarray], widths: np.ndarray, rows: int | None, tokens: int | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """Batches of rows with near-equal `keys`, most significant first, in random order.

    Ties are broken at random, so rows meet new neighbours in each epoch while the batches' shapes stay the same.
    """
    order = rng.permutation(len(widths))
    if keys:
        order = order[np.lexsort([key[order] for key in reversed(keys)])]
    batches = length_batches(order, widths, rows, tokens)
    return [batches[index] for index in rng.permutation(len(batches))]


def in_row_order[T](batches: list[np.ndarray], results: Iterable[list[T]]) -> list[T]:
    """From each batch's results, one for each of its rows."""
    found: dict[int, T] = {}
    for rows, result in zip(batches, results, strict=True):
        found.update(zip(rows.tolist(), result, strict=True))
    return [found[row] for row in range(len(found))]
