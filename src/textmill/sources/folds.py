"""Sharing rows out among folds, under the same ties as the splits."""

import heapq
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textmill.sources.carve import held_out_rows
from textmill.sources.holding_out import Queue, hold_out, unit_classes
from textmill.sources.ties import Ties

SEED = 0
"""Every run on a source meets the same folds."""


class Fold(NamedTuple):
    learned: np.ndarray
    scored: np.ndarray


def make_folds(ties: Ties, count: int) -> list[Fold]:
    """There are fewer than `count` if the groups, different inputs or dates are too few."""
    if ties.times is None:
        owner = _dealt(ties, count)
        folds = [Fold(np.flatnonzero(owner != fold), np.flatnonzero(owner == fold)) for fold in range(count)]
    else:
        period = _periods(ties, count + 1)
        folds = [Fold(np.flatnonzero(period < fold), np.flatnonzero(period == fold)) for fold in range(1, count + 1)]
    return [fold for fold in folds if len(fold.learned) and len(fold.scored)]


def _dealt(ties: Ties, count: int) -> np.ndarray:
    """Each unit goes to the fold with the fewest rows: the largest first, and then class by class, to spread each."""
    units = ties.units(SEED)
    rows = np.bincount(units)
    large = np.where(rows * count * 10 > len(units), rows, 1)
    order = np.lexsort((unit_classes(units, ties.classes), -large))
    loads, owner = [(0, fold) for fold in range(count)], np.empty(len(rows), int)
    for unit, size in zip(order.tolist(), rows[order].tolist(), strict=True):
        load, owner[unit] = loads[0]
        heapq.heapreplace(loads, (load + size, loads[0][1]))
    return owner[units]


def _periods(ties: Ties, count: int) -> np.ndarray:
    """Of about equal rows, from 0 for the oldest. One date is never divided, and rows with none are in the first."""
    queue = Queue.of(ties, SEED)
    ages, date_of_unit = np.unique(queue.ranks, return_inverse=True)
    rows = np.bincount(date_of_unit, queue.rows) * np.isfinite(ages)
    older = rows.sum() - np.cumsum(rows) + rows / 2
    return (count * older / max(rows.sum(), 1)).astype(int)[date_of_unit][queue.places]


def train_and_valid(ties: Ties, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A fold's own validation rows are carved from those that it learns, so the scored ones choose nothing."""
    own, sizes = ties.take(rows), {"valid": held_out_rows("valid", None, len(rows))}
    for attempt in own, replace(own, groups=None, times=None):
        if (held := hold_out(attempt, sizes, SEED) > 0).any():
            return rows[~held], rows[held]
    return rows, rows


def first_rows(ties: Ties, rows: np.ndarray, count: int) -> np.ndarray:
    """As a smaller file would have them: whole groups, and every class. A larger `count` only adds rows."""
    own = ties.take(rows)
    places = Queue.of(own, SEED).places
    places[np.unique(own.classes, return_index=True)[1]] = -1
    return rows[np.sort(np.argsort(places, kind="stable")[:count])]
