"""95% intervals and paired tests, for any score that is a function of sums over the test rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

Score = Callable[[np.ndarray], float]
"""From the sums of the rows' statistics."""
Interval = tuple[float, float]
_MOST_WORK = 50_000_000


@dataclass(frozen=True)
class Lead:
    size: float
    interval: Interval
    p_value: float
    """Two-sided."""

    @property
    def is_real(self) -> bool:
        return self.p_value < 0.05

    def shown(self, scale: int) -> str:
        size, low, high = (value * scale for value in (self.size, *self.interval))
        return f"{size:+.2f} ({low:+.2f} to {high:+.2f}), p = {self.p_value:.3f}"


def resample(counts: np.ndarray) -> Iterator[np.ndarray]:
    """How often each kind of row is drawn, for 1,000 seeded resamples, or as few as 200 of very many kinds."""
    random, total = np.random.default_rng(0), int(counts.sum())
    shares = counts / total
    for _ in range(int(np.clip(_MOST_WORK // len(counts), 200, 1000))):
        yield random.multinomial(total, shares).astype(np.float64)


def middle(values: list[float]) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def interval(statistics: np.ndarray, score: Score) -> Interval:
    """`statistics` is (rows, figures)."""
    return middle([score(sums) for sums in _resampled_sums(statistics)])


def paired_lead(first: np.ndarray, second: np.ndarray, score: Score) -> Lead:
    """How far `first` is ahead, when both are scored on the same resamples of the same rows."""
    width = first.shape[1]
    leads = [score(sums[:width]) - score(sums[width:]) for sums in _resampled_sums(np.hstack([first, second]))]
    against = min(sum(lead <= 0 for lead in leads), sum(lead >= 0 for lead in leads))
    # A bootstrap is too sure of a few rows: if they all favour one side, coin tosses do that this often.
    floor = 2.0 ** (1 - int(np.any(first != second, axis=1).sum()))
    p_value = min(1.0, max(2 * (against + 1) / (len(leads) + 1), floor))
    return Lead(score(first.sum(0)) - score(second.sum(0)), middle(leads), p_value)


def wilson(hits: int, rows: int) -> Interval:
    """For a share. Unlike a bootstrap's, it keeps a width when every row is right."""
    z = 1.959964
    centre, spread = hits + z * z / 2, z * math.sqrt(hits * (rows - hits) / rows + z * z / 4)
    return max(0.0, (centre - spread) / (rows + z * z)), min(1.0, (centre + spread) / (rows + z * z))


def _resampled_sums(statistics: np.ndarray) -> Iterator[np.ndarray]:
    kinds, counts = np.unique(statistics, axis=0, return_counts=True)
    table = kinds.astype(np.float64)
    return (weights @ table for weights in resample(counts))
