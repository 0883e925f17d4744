"""Whether the settings that won a search are really better.

The best of many trials owes some of its lead to the validation rows and to its seed. So the winner meets the old
settings again on folds of the training rows, with a new seed for each, and must lead beyond chance on both counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from textmill.evaluation.bootstrap import Lead, Score, paired_lead

FOLDS, FEWEST_FOLDS = 5, 3
_RISK = 0.05
"""Of each test, on one side."""


@dataclass(frozen=True)
class Verdict:
    folds: int
    rows: int
    scores: tuple[float, float]
    """Of the new settings, and of the old."""
    lead: Lead
    is_real: bool


def verdict(new: Sequence[np.ndarray], old: Sequence[np.ndarray], score: Score) -> Verdict:
    """From the statistics of each fold's rows. A test of the rows alone would take a lucky seed for a gain."""
    ours, theirs = np.concatenate(new), np.concatenate(old)
    lead = paired_lead(ours, theirs, score)
    leads = np.array([score(one.sum(0)) - score(other.sum(0)) for one, other in zip(new, old, strict=True)])
    steady = leads.mean() > stdtrit(len(leads) - 1, 1 - _RISK) * leads.std(ddof=1) / np.sqrt(len(leads))
    real = bool(steady) and lead.size > 0 and lead.p_value < 2 * _RISK
    return Verdict(len(leads), len(ours), (score(ours.sum(0)), score(theirs.sum(0))), lead, real)
