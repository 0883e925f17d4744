"""What a classifier's logits stand for: one class of several, or an answer of yes or no for each label of a set."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textmill.models.base.platt import binary_loss, fit_platt
from textmill.runtime.calibration import cross_entropy, fit_scale, sigmoid
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.thresholds import best_f1


class Objective(ABC):
    """Held-out rows, and how a model's logits for them are judged."""

    rows: int
    """How many have a loss."""

    @abstractmethod
    def calibration(self, logits: np.ndarray) -> dict[str, np.ndarray]:
        """The `scale`, and for sets the `shift`, that fit these rows best."""

    @abstractmethod
    def loss(self, logits: np.ndarray) -> float:
        """The mean over the rows."""

    @abstractmethod
    def figures(self, logits: np.ndarray) -> dict[str, float]: ...

    def calibrate(self, logits: np.ndarray) -> np.ndarray:
        found = self.calibration(logits)
        return logits * found["scale"] + found["shift"] if "shift" in found else logits * found["scale"].item()


class OneClass(Objective):
    """A row whose class is not in train counts as a mistake, and has no loss."""

    def __init__(self, targets: Ragged, class_weights: np.ndarray) -> None:
        self.known = targets.values >= 0
        self.classes = targets.values[self.known]
        weights = class_weights[self.classes].astype(np.float64)
        self.rows, self._weights = len(self.classes), weights / (weights.sum() or 1)

    def calibration(self, logits: np.ndarray) -> dict[str, np.ndarray]:
        return {"scale": np.array(fit_scale(logits[self.known], self.classes, self._weights))}

    def loss(self, logits: np.ndarray) -> float:
        return cross_entropy(logits[self.known], self.classes, self._weights)

    def figures(self, logits: np.ndarray) -> dict[str, float]:
        return {
            "loss": self.loss(logits),
            "calibrated_loss": self.loss(self.calibrate(logits)),
            "accuracy": int(np.sum(logits[self.known].argmax(1) == self.classes)) / max(len(logits), 1),
        }


class EachLabel(Objective):
    def __init__(self, truth: np.ndarray) -> None:
        """`truth` is (rows, labels)."""
        self.rows, self.truth = len(truth), truth

    def calibration(self, logits: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(("scale", "shift"), fit_platt(logits, self.truth), strict=True))

    def loss(self, logits: np.ndarray) -> float:
        return float(binary_loss(logits, self.truth).sum(dtype=np.float64)) / max(self.rows, 1)

    def figures(self, logits: np.ndarray) -> dict[str, float]:
        """`best_macro_f1` takes each label at the threshold that suits these very rows, so it flatters."""
        fitted, present = self.calibrate(logits), self.truth.any(0)
        f1 = best_f1(sigmoid(fitted), self.truth)[present].sum() / max(present.sum(), 1)
        return {"loss": self.loss(logits), "calibrated_loss": self.loss(fitted), "best_macro_f1": float(f1)}


def summed_loss(logits: Tensor, targets: Tensor, class_weights: Tensor, smoothing: float = 0.0) -> Tensor:
    """`targets` are each row's class, or (rows, labels) that are true where a row has the label."""
    if targets.dtype == torch.bool:
        wanted = targets * (1 - smoothing) + smoothing / 2
        return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
    losses = functional.cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)
    return (losses * class_weights[targets]).sum()
