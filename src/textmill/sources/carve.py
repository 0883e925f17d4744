"""Choosing the rows of train that stand in for a missing split."""

import hashlib
import math

import numpy as np

from textmill.workspace.layout import SPLITS

_SMALL_CLASS = 5
"""A class with this many different texts is present in every split."""


def text_key(text: str, seed: int) -> bytes:
    """Eight bytes that copies of a text share, whatever their case. Sorting by them is the seeded shuffle."""
    return hashlib.blake2b(text.casefold().encode(), digest_size=8, salt=seed.to_bytes(8, "little")).digest()


def held_out_rows(split: str, size: float | None, rows: int) -> int:
    """By default 15% of a small set. The share falls as the set grows, since a score's error depends on the count."""
    if size is None:
        size = (
            min(0.15 * rows, 8 * math.sqrt(rows), 5000) if split == "valid" else min(0.15 * rows, 16 * math.sqrt(rows))
        )
    elif size < 1:
        size *= rows
    return max(1, round(size))


def carve(keys: np.ndarray, classes: np.ndarray, sizes: dict[str, int]) -> np.ndarray:
    """For each row, its index in `SPLITS`. Rows with one key stay together, and every class stays in train."""
    _, first_row, group_of_row, group_rows = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    group_class = classes[first_row]
    # Each class's last group is never given away. Under conflicting labels it may be counted with another class.
    last_group = np.zeros(classes.max() + 1, np.int64)
    np.maximum.at(last_group, classes, group_of_row)
    free = np.ones(len(group_rows), bool)
    free[last_group] = False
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
