"""Leaderboards: runs are ranked only against runs that were scored on the very same rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from textmill.evaluation.bootstrap import Lead, Score, paired_lead
from textmill.evaluation.scorer import on_labels_of
from textmill.evaluation.scorers import SCORERS
from textmill.evaluation.spreadsheet import read_answers
from textmill.workspace.layout import results_dir


@dataclass(frozen=True)
class Standing:
    evaluation: dict[str, Any]
    lead: Lead | None
    """Of the board's first run over this one."""


def leaderboards(evaluations: Iterable[dict[str, Any]]) -> list[list[Standing]]:
    groups = defaultdict(list)
    for evaluation in evaluations:
        groups[tuple(evaluation[name] for name in ("source", "task", "split", "rows_digest"))].append(evaluation)
    return [_rank(group) for group in groups.values()]


def _rank(group: list[dict[str, Any]]) -> list[Standing]:
    metric = next(iter(SCORERS[group[0]["task"]].headline))
    best, *others = sorted(group, key=lambda evaluation: -evaluation["metrics"][metric])
    board = [Standing(best, None)]
    if others:
        leader, score = _statistics(best)
        board += [
            Standing(other, paired_lead(leader, _statistics(on_labels_of(best, other))[0], score)) for other in others
        ]
    return board


def _statistics(evaluation: dict[str, Any]) -> tuple[np.ndarray, Score]:
    rows = read_answers(results_dir(evaluation["run"]) / "predictions.csv")
    return SCORERS[evaluation["task"]].statistics(rows, evaluation)
