"""An audit of a run's rows: its suspect labels and its learning curve, from one set of folds."""

import warnings
from dataclasses import replace
from typing import NamedTuple

from textmill.errors import UserError
from textmill.evaluation.growth import Curve, curve_folds, curve_shares, learning_curve
from textmill.evaluation.progress import Steps
from textmill.evaluation.refit import Pool, Recipe
from textmill.evaluation.scorers import SCORERS
from textmill.evaluation.suspects import Suspects
from textmill.runtime.labelling import Labeller
from textmill.sources.folds import make_folds

_FOLDS, _MOST_CURVE_FOLDS = 4, 2
"""With the curve's three smaller sizes, that makes ten trainings at most, each on a part of the rows."""


class Audit(NamedTuple):
    suspects: Suspects | None
    """A translation has many right forms, so a model that disagrees is no evidence against it."""
    curve: Curve


def audit_rows(recipe: Recipe, pool: Pool) -> Audit:
    pool.ties = replace(pool.ties, times=None)  # Or the oldest rows would have no model to judge them.
    if not (folds := make_folds(pool.ties, _FOLDS)):
        raise UserError(f"{recipe.run} has too few different rows or groups to hold any out; add more")
    suspects = Suspects(pool) if SCORERS[pool.schema.task].one_right_answer else None
    drawn = curve_folds(folds, _MOST_CURVE_FOLDS if suspects else 1)
    folds = folds if suspects else drawn
    steps, answers = Steps(len(folds) + len(drawn) * len(curve_shares(pool, drawn))), {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* over the model's limit")  # The run's report counts them.
        for number, (learned, scored) in enumerate(folds, 1):
            steps.start(f"fold {number}", len(learned))
            with recipe.fitted(pool, learned) as predictor:
                if suspects and isinstance(predictor, Labeller):
                    answers[scored[0]] = suspects.judge(predictor, scored)
                else:
                    answers[scored[0]] = predictor.predict(pool.cells("input", scored))
    whole = [answer for fold in drawn for answer in answers[fold.scored[0]]]
    return Audit(suspects, learning_curve(recipe, pool, drawn, whole, steps))
