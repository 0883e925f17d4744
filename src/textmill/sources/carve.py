"""Choosing the rows of train that stand in for a missing split."""

import math

import numpy as np

from textmill.sources.copies import OFTEN
from textmill.workspace.layout import SPLITS

_SMALL_CLASS = 5
"""A class with this many different texts is present in every split."""
_KEPT_INPUT = 3
"""A common input with this many rows keeps one in train. Doing so for pairs too would flatter the scores."""
_FEW_INPUTS = 3
"""A class with fewer different inputs cannot spare one that is common."""


def held_out_rows(split: str, size: float | None, rows: int) -> int:
    """By default 15% of a small set. The share falls as the set grows, since a score's error depends on the count."""
    if size is None:
        size = (
            min(0.15 * rows, 8 * math.sqrt(rows), 5000) if split == "valid" else min(0.15 * rows, 16 * math.sqrt(rows))
        )
    elif size < 1:
        size *= rows
    return max(1, round(size))


def common_rows(keys: np.ndarray, spellings: np.ndarray, classes: np.ndarray, repeats: np.ndarray | int) -> np.ndarray:
    """The rows whose input is a common one rather than a copy: it recurs, spelled alike, `repeats` times or more."""
    _, first_row, group_of_row, group_rows = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    group_spellings = np.bincount(group_of_row[np.unique(spellings, return_index=True)[1]], minlength=len(group_rows))
    class_inputs = np.bincount(classes[first_row], minlength=classes.max() + 1)
    needed = np.where(class_inputs[classes[first_row]] < _FEW_INPUTS, OFTEN, np.inf)
    common: np.ndarray = group_rows - group_spellings >= np.minimum(
        needed, np.broadcast_to(repeats, len(keys))[first_row]
    )
    return common[group_of_row]


def carve(keys: np.ndarray, classes: np.ndarray, common: np.ndarray, sizes: dict[str, int], seed: int) -> np.ndarray:
    """For each row, its index in `SPLITS`.

    Rows with one key stay together, but `common` ones are drawn one by one. Every class stays in train.
    """
    _, inputs, input_rows = np.unique(keys, return_inverse=True, return_counts=True)
    kept = common & (input_rows[inputs] >= _KEPT_INPUT)
    keys = drawn_singly(keys, common, seed)
    _, first_row, group_of_row, group_rows = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    group_class = classes[first_row]
    free = np.ones(len(group_rows), bool)
    # Under conflicting labels, the group that is kept for one class may be counted with another.
    free[last_groups(classes, group_of_row)] = free[last_groups(inputs[kept], group_of_row[kept])] = False
    members = np.split(np.argsort(group_class, kind="stable"), np.cumsum(np.bincount(group_class))[:-1])
    members.sort(key=len)  # What small classes cannot give is made up by the large ones.
    split_of_group = np.zeros(len(group_rows), np.int8)
    for split in reversed(SPLITS):  # Test comes first, so the size of valid does not move it.
        if split not in sizes:
            continue
        owed = 0.0
        for groups in members:
            owed += sizes[split] * group_rows[groups].sum() / len(keys)
            quota = max(round(owed), len(groups) >= _SMALL_CLASS)
            candidates = groups[free[groups] & (group_rows[groups] <= max(quota, 1))]
            if quota > 0 and not len(candidates):  # Every text has more copies than the quota.
                candidates = groups[free[groups] & (2 * group_rows[groups] <= group_rows[groups].sum())]
                candidates = candidates[np.argsort(group_rows[candidates], kind="stable")[:1]]
            taken = candidates[np.cumsum(group_rows[candidates]) - group_rows[candidates] < quota]
            free[taken], split_of_group[taken] = False, SPLITS.index(split)
            owed -= group_rows[taken].sum()
    return split_of_group[group_of_row]


def drawn_singly(keys: np.ndarray, common: np.ndarray, seed: int) -> np.ndarray:
    """With a key of its own for each `common` row."""
    return np.where(common, np.random.default_rng(seed).integers(2**64, size=len(keys), dtype=np.uint64), keys)


def last_groups(kinds: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each kind of row, the group that the shuffle would give away last."""
    last = np.full(kinds.max(initial=-1) + 1, -1)
    np.maximum.at(last, kinds, groups)
    return last[last >= 0]
