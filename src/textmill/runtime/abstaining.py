"""Answering only where a wanted precision holds, as judged by how the model fared on its validation rows."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy

from textmill.errors import UserError

HELD_OUT = "held_out.safetensors"
_CAUTION = 1.5
"""In standard errors. A precision that only just holds on the validation rows would fail on new ones half the time."""


class UnreachedPrecision(UserWarning):
    """Every answer is withheld."""


class Tradeoff(NamedTuple):
    """What comes of answering only from each `confidence` up. They descend, and no two are equal."""

    confidence: np.ndarray
    answered: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, confidence: np.ndarray, right: np.ndarray) -> Self:
        """From the probability of each row's answer, and whether that answer was right."""
        levels, level_of_row, rows = np.unique(confidence, return_inverse=True, return_counts=True)
        hits = np.bincount(level_of_row[right], minlength=len(levels))
        return cls(levels[::-1].copy(), rows[::-1].cumsum(), hits[::-1].cumsum())

    def as_files(self) -> dict[str, bytes]:
        return {HELD_OUT: safetensors.numpy.save(self._asdict())}

    def assured(self) -> np.ndarray:
        """The precision at each confidence, less a margin for chance: the lower end of Wilson's interval."""
        rows, hits, z = self.answered, self.right, _CAUTION
        return (hits + z * z / 2 - z * np.sqrt(hits * (1 - hits / rows) + z * z / 4)) / (rows + z * z)

    def cutoff(self, precision: float) -> float:
        """The least probability that an answer needs. Infinite if none gives that precision."""
        passing = np.flatnonzero(self.assured() >= precision)
        if not len(passing):
            return math.inf
        # Halfway to the next level, so that a runtime's rounding moves no group of equal rows across it.
        levels = np.append(self.confidence.astype(np.float64), 0.999 * self.confidence[-1])
        return float(levels[passing[-1] : passing[-1] + 2].mean())

    def shortfall(self, precision: float, unsure: str = "") -> str:
        """Why there is no `cutoff`."""
        rows, best = self.answered.max(initial=0), math.floor(1000 * self.assured().max(initial=0)) / 1000
        answer = repr(unsure) if unsure else "empty"
        return (
            f"A precision of {precision:g} cannot be reached, so every answer is {answer}. "
            f"The {rows:,} validation rows support {best:g} at most; ask for less, or add rows."
        )


def read_tradeoff(bundles: Sequence[Path], key: str) -> Tradeoff:
    """Of the model that these folders make up. `key` names the setting that needs it."""
    if len(bundles) > 1:
        raise UserError(f"{key}: an ensemble has no validation results to choose a threshold from; set it to 0")
    if not bundles or not (bundles[0] / HELD_OUT).is_file():
        raise UserError(
            f"{key}: this model holds no validation results to choose a threshold from; train it again with "
            "`dvc repro`. A kind that has its own `finish` or `extra_files` must call those of `Classifier` too"
        )
    return Tradeoff(**safetensors.numpy.load_file(bundles[0] / HELD_OUT))
