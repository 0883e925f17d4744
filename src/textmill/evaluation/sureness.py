"""What a report says of a classifier's probabilities."""

from collections.abc import Iterable

import numpy as np

from textmill.evaluation import plots
from textmill.evaluation.findings import Findings
from textmill.evaluation.ranking import calibration, curve

MOST_SCORES = 10_000_000
"""Probabilities held for the ROC curves. Past this, they are drawn from a random share of the rows."""


def describe_curves(
    classes: Iterable[tuple[str, np.ndarray, np.ndarray]], split: str, sampled: bool, found: Findings
) -> None:
    """From each class's name, its probability in each row, and whether each row has it."""
    curves, rows = [], 0
    for name, scores, truth in classes:
        if drawn := curve(scores, truth):
            curves.append((name, drawn))
            rows = len(scores)
    if not curves:
        found.warnings.append(f"There are no ROC curves, because no class has {split} rows for and against it.")
        return
    for name in "roc_auc", "average_precision":
        found.metrics[name] = float(np.mean([getattr(drawn, name) for _, drawn in curves]))
    found.pictures["roc"] = plots.roc(curves, found.metrics["roc_auc"])
    found.pictures["precision_recall"] = plots.precision_recall(curves, found.metrics["average_precision"])
    if sampled:
        found.warnings.append(f"The ROC and precision-recall figures come from {rows:,} random rows.")


def describe_calibration(confidence: np.ndarray, right: np.ndarray, found: Findings) -> None:
    found.metrics["calibration_error"], bins = calibration(confidence, right)
    found.pictures["calibration"] = plots.calibration(bins, found.metrics["calibration_error"])
