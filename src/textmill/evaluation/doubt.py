"""Whether the scored rows are enough to tell two runs apart."""

from textmill.evaluation.findings import Findings
from textmill.evaluation.overlap import counted
from textmill.evaluation.scorer import Scorer

_FEWEST_ROWS = 100
_WIDEST_POINTS = 6
"""Two reasonable runs seldom differ by more than half of this."""


def too_few_rows(scorer: Scorer, found: Findings, run: str, split: str) -> str | None:
    """A warning that offers the remedy, or points to it if it has been taken."""
    metric, title = next(iter(scorer.headline.items()))
    low, high = (scorer.scale * end for end in found.intervals[metric])
    rows = int(found.metrics["examples"])
    if rows >= _FEWEST_ROWS and high - low <= _WIDEST_POINTS:
        return None
    remedy = f"For a cross-validated score, set `folds: 5` under runs.{run}.evaluate."
    if f"cv_{metric}" in found.metrics:
        remedy = "Go by the cross-validated score."
    return (
        f"The {split} set is too small: {counted(rows, 'row')} {'is' if rows == 1 else 'are'} too few to tell two "
        f"close runs apart. The true {title.removesuffix(' %')} may be anywhere from {low:.1f} to {high:.1f}"
        f"{'%' * title.endswith('%')}. {remedy}"
    )
