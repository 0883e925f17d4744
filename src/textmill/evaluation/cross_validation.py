"""`evaluate.folds`: a score on all the train and validation rows, each answered by a model that did not learn it."""

import numpy as np

from textmill.errors import UserError
from textmill.evaluation.bootstrap import Interval, Score, interval, wilson
from textmill.evaluation.findings import Findings, Table
from textmill.evaluation.progress import Steps
from textmill.evaluation.refit import Pool, Recipe
from textmill.evaluation.scorers import SCORERS
from textmill.sources.folds import SEED, make_folds


def cross_validate(recipe: Recipe, pool: Pool, count: int, found: Findings) -> None:
    scorer, folds = SCORERS[pool.schema.task], make_folds(pool.ties, count)
    scarce = "dates" if pool.ties.times is not None else "groups" if pool.ties.groups is not None else "inputs"
    if not folds:
        raise UserError(
            f"runs.{recipe.run}.evaluate.folds: the train and validation rows have too few different {scarce} to make "
            "folds; add rows, or remove this key"
        )
    if len(folds) < count:
        found.warnings.append(f"There are too few different {scarce} for {count} folds, so {len(folds)} were made.")
    steps, parts, table = Steps(len(folds)), [], []
    for number, (learned, scored) in enumerate(folds, 1):
        steps.start(f"fold {number}", len(learned))
        statistics, score = pool.statistics(scored, recipe.answers(pool, learned, scored))
        parts.append(statistics)
        table.append((number, len(learned), len(scored), round(scorer.scale * score(statistics.sum(0)), 2)))

    metric, title = next(iter(scorer.headline.items()))
    statistics, units = np.concatenate(parts), pool.ties.units(SEED)[np.concatenate([fold.scored for fold in folds])]
    name, (low, high) = f"cv_{metric}", _interval(statistics, units, score, scorer.is_share)
    found.metrics |= {name: score(statistics.sum(0)), f"{name}_low": low, f"{name}_high": high}
    found.intervals[name] = low, high
    found.details["folds"] = [dict(zip(("learned", "scored", "score"), row[1:], strict=True)) for row in table]
    found.tables.append(Table("Cross-validation", ("Fold", "Rows learned", "Rows scored", title), [*table]))


def _interval(statistics: np.ndarray, units: np.ndarray, score: Score, is_share: bool) -> Interval:
    """The rows of a group tend to be right or wrong together, so whole units are resampled."""
    units = np.unique(units, return_inverse=True)[1]
    sums = np.zeros((units.max() + 1, statistics.shape[1]), np.int64)
    np.add.at(sums, units, statistics)
    low, high = interval(sums, score)
    if is_share:  # With every row right, resampling shows no doubt, though there is some.
        least = wilson(*statistics.sum(0).tolist())
        low, high = min(low, least[0]), max(high, least[1])
    return low, high
