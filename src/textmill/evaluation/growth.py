"""The learning curve: whether more rows would help, going by what the last ones did."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import NullLocator

from textmill.evaluation.bootstrap import Interval, interval, paired_lead
from textmill.evaluation.canvas import panels, png
from textmill.evaluation.progress import Steps
from textmill.evaluation.refit import Pool, Recipe
from textmill.evaluation.scorers import SCORERS
from textmill.sources.folds import Fold, first_rows

_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_LEARNED = 16
_ENOUGH_SCORED = 1000
_SMALL_GAIN = 1.0
"""In points."""


class Point(NamedTuple):
    rows: int
    score: float
    interval: Interval


class Curve(NamedTuple):
    title: str
    points: list[Point]
    verdict: str


def curve_folds(folds: Sequence[Fold], most: int) -> list[Fold]:
    """The fewest that score enough rows. A fold that scores a giant group learns little, so it comes last."""
    folds = sorted(folds, key=lambda fold: -len(fold.learned))
    scored = np.cumsum([len(fold.scored) for fold in folds])
    return folds[: min(most, 1 + int(scored.searchsorted(_ENOUGH_SCORED)))]


def curve_shares(pool: Pool, folds: Sequence[Fold]) -> list[float]:
    fewest = max(_FEWEST_LEARNED, 2 * len(np.unique(pool.ties.classes)))
    return [share for share in _SHARES if share * min(len(fold.learned) for fold in folds) >= fewest]


def learning_curve(recipe: Recipe, pool: Pool, folds: Sequence[Fold], answers: list[str], steps: Steps) -> Curve:
    """`answers` are for the folds' scored rows, from models that learned all the others. Every point scores those."""
    scorer, scored = SCORERS[pool.schema.task], np.concatenate([fold.scored for fold in folds])
    shares, tables = curve_shares(pool, folds), []
    for share in shares:
        said = []
        for fold in folds:
            learned = first_rows(pool.ties, fold.learned, round(share * len(fold.learned)))
            steps.start("learning curve", len(learned))
            said += recipe.answers(pool, learned, fold.scored)
        tables.append(pool.statistics(scored, said)[0])
    whole, share_score = pool.statistics(scored, answers)
    tables.append(whole)

    def score(sums: np.ndarray) -> float:
        return scorer.scale * share_score(sums)

    rows = float(np.mean([len(fold.learned) for fold in folds]))
    points = [
        Point(round(share * rows), score(table.sum(0)), interval(table, score))
        for share, table in zip([*shares, 1], tables, strict=True)
    ]
    title = next(iter(scorer.headline.values()))
    if not shares:
        return Curve(title, points, "There are too few rows for a learning curve, so more would very likely help.")
    lead = paired_lead(tables[-1], tables[-2], score)
    if lead.size > 0 and lead.p_value < 0.05:
        opening = "More rows would probably help" + ", but only a little" * (lead.size < _SMALL_GAIN)
    elif lead.interval[1] < 2 * _SMALL_GAIN and len(scored) >= 100:
        opening = "More rows of the same kind would probably not help much"
    else:
        opening = "These rows are too few to tell whether more would help"
    step = f"going from {points[-2].rows:,} to {points[-1].rows:,} rows changed {title.removesuffix(' %')}"
    return Curve(title, points, f"{opening}: {step} by {lead.size:+.1f} points.")


def draw(curve: Curve) -> bytes:
    figure, axes = panels()
    rows = [point.rows for point in curve.points]
    axes.fill_between(rows, *zip(*(point.interval for point in curve.points), strict=True), alpha=0.2, linewidth=0)
    axes.plot(rows, [point.score for point in curve.points], marker="o")
    axes.set(xscale="log", title="Learning curve, with 95% intervals", xlabel="Rows learned", ylabel=curve.title)
    axes.set_xticks(rows, [f"{count:,}" for count in rows])
    axes.xaxis.set_minor_locator(NullLocator())
    return png(figure)
