"""How well a source's `group` and `time` keep its splits apart: figures and warnings for the summary, and refusals."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from textmill.errors import UserError
from textmill.sources.dates import written
from textmill.sources.ties import Ties
from textmill.workspace.layout import SPLITS

_FEW_GROUPS = 10


class Marks(NamedTuple):
    """Of one split's rows, as in `Ties`. They are None where the source or its file has no such column."""

    groups: np.ndarray | None
    times: np.ndarray | None
    carved: bool

    @property
    def dates(self) -> np.ndarray:
        return np.empty(0) if self.times is None else self.times[~np.isnan(self.times)]


def check_marks(where: str, names: dict[str, str], marks: Marks, splits: int) -> None:
    """Refuse a train table that cannot be shared out among this many `splits` by its columns, which have `names`."""
    if marks.times is not None and len(np.unique(marks.dates)) < min(splits, 2):
        found = f"has only the date {written(marks.dates[0])}" if len(marks.dates) else "holds no date"
        raise UserError(f'{where}, column "{names["time"]}" {found}, so no rows are the newest; leave out --time')
    if marks.groups is not None:
        if not (count := len(np.unique(marks.groups[marks.groups != 0]))):
            raise UserError(f'{where}, column "{names["group"]}" is empty; name another, or leave out --group')
        if count + np.sum(marks.groups == 0) < splits:
            raise UserError(
                f'{where}, column "{names["group"]}" has {count} group{"s" * (count > 1)}, too few to fill {splits} '
                "splits with whole groups; name a finer column, or leave out --group"
            )


def check_shares(where: str, ties: Ties, owner: np.ndarray, wanted: Iterable[str]) -> None:
    """Refuse a sharing out by group or time that leaves a split of no use. `owner` is as from `hold_out`."""
    if ties.groups is None and ties.times is None:
        return
    if empty := [split for split in wanted if SPLITS.index(split) not in owner]:
        cause = "too few rows have a date" if ties.times is not None else "train needs its groups to keep every class"
        raise UserError(
            f"{where}: no rows are left for {empty[0]}, because {cause}. Add rows, give that split a file, or leave "
            f"out {'--time' if ties.times is not None else '--group'}"
        )
    if np.ptp(ties.classes) and not np.ptp(ties.classes[owner == 0]):
        raise UserError(f"{where}: without the newest rows, train has only one class; add rows, or leave out --time")


def describe_marks(split: str, marks: dict[str, Marks]) -> dict[str, Any]:
    own, facts = marks[split], dict[str, Any]()
    if own.groups is not None:
        facts["groups"] = len(np.unique(own.groups[own.groups != 0]))
    if len(own.dates):
        facts["period"] = [written(own.dates.min()), written(own.dates.max())]
    warnings = [*_group_warnings(split, marks), *_time_warnings(split, marks)]
    return facts | ({"warnings": warnings} if warnings else {})


def _group_warnings(split: str, marks: dict[str, Marks]) -> Iterator[str]:
    if (groups := marks[split].groups) is None:
        return
    named = groups[groups != 0]
    if len(named) < len(groups):
        yield f"{_share(len(groups) - len(named), groups)} no group, and each of those counts as a group of its own."
    if len(named) > 1 and 2 * (largest := np.unique(named, return_counts=True)[1].max()) > len(groups):
        yield f"{_share(largest, groups)} the same group, so one group may decide the score."
    elif split == "test" and len(named) == len(groups) > (count := len(np.unique(named))) and count < _FEW_GROUPS:
        yield f"its rows come from only {count} groups, so the score is less sure than its interval says."
    for earlier in list(marks)[: list(marks).index(split)]:
        if (theirs := marks[earlier].groups) is not None and (shared := np.isin(named, theirs).sum()):
            yield f"{_share(shared, groups)} a group that is in {earlier} too, which may flatter the score."


def _time_warnings(split: str, marks: dict[str, Marks]) -> Iterator[str]:
    own, train = marks[split], marks["train"]
    if own.times is None:
        return
    if undated := len(own.times) - len(own.dates):
        yield f"{_share(undated, own.times)} no date{', so they are not held out by time' * (split == 'train')}."
    if split == "test" and len(train.dates) and (older := np.sum(own.dates <= train.dates.max())):
        cause = "groups are kept whole" if own.groups is not None else "too many rows share that date"
        newest = f"{written(train.dates.max())}{f', because {cause}' * own.carved}"
        yield f"{_share(older, own.times)} a date no later than train's newest, {newest}."


def _share(count: int | np.integer, rows: np.ndarray) -> str:
    return f"{count:,} of {len(rows):,} rows {'has' if count == 1 else 'have'}"
