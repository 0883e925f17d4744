"""What `evaluate.precision` gave on the scored rows: how many got an answer, and how many of those were right."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from textmill.evaluation.bootstrap import wilson
from textmill.evaluation.canvas import panels, png
from textmill.evaluation.findings import Findings
from textmill.runtime.abstaining import Tradeoff
from textmill.runtime.labelling import Labeller

_MOST_DRAWN = 1000


def describe_precision(
    predictor: Labeller,
    split: str,
    confidence: np.ndarray,
    right: np.ndarray,
    answered: np.ndarray,
    found: Findings,
) -> None:
    """The three arrays have a value for each row. With no answer at all, there is no `precision` to give."""
    wanted = predictor.settings.precision or 0.0
    for name, hits in {"coverage": answered, "precision": right[answered]}.items():
        if len(hits):
            found.metrics[name], found.intervals[name] = float(hits.mean()), wilson(int(hits.sum()), len(hits))
    found.details["abstention"] = {
        "threshold": None if predictor.shortfall else round(predictor.cutoff, 6),
        "withheld_right": np.packbits(right[~answered]).tobytes().hex(),
    }
    found.pictures["coverage"] = _picture(Tradeoff.of(confidence, right), wanted, found.metrics)
    if warning := predictor.shortfall or _doubt(wanted, split, predictor.unsure, found):
        found.warnings.append(warning)
        print(f"warning: {warning}", file=sys.stderr)


def withheld_right(evaluation: dict[str, Any]) -> Iterator[int]:
    """For each empty answer in `predictions.csv`, 1 if the withheld label was right. Accuracy counts those too."""
    packed = bytes.fromhex(evaluation.get("abstention", {}).get("withheld_right", ""))
    return iter(np.unpackbits(np.frombuffer(packed, np.uint8)).tolist())


def _doubt(wanted: float, split: str, unsure: str, found: Findings) -> str:
    if split == "valid":
        return "The threshold was chosen on these very rows, so their precision is flattering."
    if "precision" not in found.metrics:
        answer = repr(unsure) if unsure else "empty"
        return f"No {split} row was sure enough for a precision of {wanted:g}, so every answer is {answer}."
    if (reached := found.metrics["precision"]) >= wanted:
        return ""
    by_chance = found.intervals["precision"][1] >= wanted
    cause = (
        "That may be chance" if by_chance else "That is more than chance, so they may differ from the validation rows"
    )
    return f"A precision of {wanted:g} was not reached on the {split} rows, which gave {reached:.4f}. {cause}."


def _picture(tradeoff: Tradeoff, wanted: float, metrics: dict[str, float]) -> bytes:
    drawn = np.unique(np.linspace(0, len(tradeoff.answered) - 1, _MOST_DRAWN).astype(int))
    answered, right = tradeoff.answered[drawn], tradeoff.right[drawn]
    figure, axes = panels()
    axes.plot(answered / answered[-1], right / answered, label="each threshold")
    axes.axhline(wanted, color="grey", linestyle=":", label=f"wanted: {wanted:g}")
    if "precision" in metrics:
        axes.plot(metrics["coverage"], metrics["precision"], "o", label="chosen on the validation rows")
    axes.set(title="Precision against coverage", xlim=(-0.02, 1.02))
    axes.set(xlabel="Coverage: the share of rows that get an answer", ylabel="Share of the answers that are right")
    axes.legend(loc="lower left")
    return png(figure)
