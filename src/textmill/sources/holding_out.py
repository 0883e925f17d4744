"""Holding out whole groups, or the newest rows."""

from dataclasses import dataclass

import numpy as np

from textmill.sources.carve import carve, last_groups
from textmill.sources.ties import Ties
from textmill.workspace.layout import SPLITS

_LEEWAY = 2
"""To keep a group or a date whole, a split may be this many times larger or smaller than was asked."""


@dataclass(frozen=True)
class Queue:
    """Units in the order in which they are held out. The arrays of units are in that order."""

    places: np.ndarray
    """For each row, its unit's place in the queue."""
    rows: np.ndarray
    """How many each unit holds."""
    ranks: np.ndarray
    """They never fall. Units of one rank share a date, and those with no date have an infinite one."""

    @classmethod
    def of(cls, ties: Ties, seed: int) -> Queue:
        """The newest come first, and a group is as new as its newest row. With no times, the classes take turns."""
        units = ties.units(seed)
        rows = np.bincount(units)
        if ties.times is None:
            ranks = np.argsort(np.argsort(turns(unit_classes(units, ties.classes)), kind="stable")).astype(float)
        else:
            ranks = np.full(len(rows), np.inf)
            np.fmin.at(ranks, units, -ties.times)
        order = np.argsort(ranks, kind="stable")
        return cls(np.argsort(order)[units], rows[order], ranks[order])


def hold_out(ties: Ties, sizes: dict[str, int], seed: int) -> np.ndarray:
    """For each row, its index in `SPLITS`. A split stays empty if train cannot spare a unit for it."""
    if ties.groups is None and ties.times is None:
        return carve(ties.keys, ties.classes, ties.common, sizes, seed)
    queue = Queue.of(ties, seed)
    free, owner = np.isfinite(queue.ranks), np.zeros(len(queue.rows), np.int8)
    if ties.times is None:  # Every class stays in train. By time, a class that is new must count against the model.
        free[last_groups(ties.classes, queue.places)] = False
    wanted = [split for split in reversed(SPLITS) if split in sizes]
    for done, split in enumerate(wanted, 1):
        most = _LEEWAY * sizes[split]
        waiting = np.flatnonzero(free)
        if len(waiting):  # A giant group stays in train.
            waiting = waiting[queue.rows[waiting] <= max(most, _LEEWAY * queue.rows[waiting].min())]
        waiting = waiting[: max(0, np.sum(owner == 0) - 1 - (len(wanted) - done))]  # Each later split needs a unit too.
        if len(waiting):
            # A date that test shares with train flatters the score, so test goes further than valid to avoid one.
            most = max(most, len(ties.keys) // 2) if split == "test" else most
            taken = waiting[: _cut(queue, waiting, sizes[split], most)]
            free[taken], owner[taken] = False, SPLITS.index(split)
    return owner[queue.places]


def _cut(queue: Queue, waiting: np.ndarray, size: int, most: int) -> int:
    """How many of the `waiting` units come nearest to `size` rows, ending with a date if that can be done."""
    rows, ranks = np.cumsum(queue.rows[waiting]), queue.ranks[waiting]
    following = np.append(ranks[1:], queue.ranks[waiting[-1] + 1 :][:1].max(initial=-np.inf))
    clean = (ranks != following) & (_LEEWAY * rows >= size) & (rows <= most)
    return int(np.argmin(np.where(clean | ~clean.any(), np.abs(rows - size), np.inf))) + 1


def unit_classes(units: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each unit's commonest class."""
    width = int(classes.max()) + 1
    pairs, counts = np.unique(units.astype(np.int64) * width + classes, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs // width))]
    return np.asarray(pairs[np.unique(pairs // width, return_index=True)[1]] % width)


def turns(classes: np.ndarray) -> np.ndarray:
    """How far through its class each item is, from 0 to 1. Sorted by this, any first part has the classes' shares."""
    counts, order = np.bincount(classes), np.argsort(classes, kind="stable")
    before = np.argsort(order) - (np.cumsum(counts) - counts)[classes]
    return np.asarray((before + 0.5) / counts[classes])
