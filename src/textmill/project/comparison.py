"""Leaderboards: runs are ranked only against runs that were scored on the very same rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from textmill.evaluation.bleu import plain_bleu
from textmill.evaluation.bootstrap import Lead, Score, paired_lead
from textmill.evaluation.spreadsheet import read_csv
from textmill.layout import results_dir

RANKED_BY = {"classification": "accuracy", "translation": "bleu"}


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
    best, *others = sorted(group, key=lambda evaluation: -evaluation["metrics"][RANKED_BY[evaluation["task"]]])
    board = [Standing(best, None)]
    if others:
        leader, score = _statistics(best)
        board += [Standing(other, paired_lead(leader, _statistics(other)[0], score)) for other in others]
    return board


def _statistics(evaluation: dict[str, Any]) -> tuple[np.ndarray, Score]:
    rows = read_csv(results_dir(evaluation["run"]) / "predictions.csv")
    if evaluation["task"] == "classification":
        right = np.fromiter((expected == predicted for _, expected, predicted in rows), np.int32)
        return np.column_stack([right, np.ones_like(right)]), lambda sums: float(sums[0] / sums[1])
    bleu, parts = plain_bleu(evaluation["bleu_by_character"]), []
    while block := list(islice(rows, 2048)):
        _, references, outputs = zip(*block, strict=True)
        parts.append(bleu.statistics(outputs, references))
    return np.concatenate(parts), bleu.score
