"""`kind: hub`: a Hugging Face set, and which of its splits serve for what."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from textmill.config import choose
from textmill.errors import UserError
from textmill.runtime.normalize import fold
from textmill.sources.classes import listed_labels
from textmill.sources.formats.arrow import BATCH_ROWS, arrow_rows
from textmill.sources.formats.names import SPLIT_WORDS, named_split
from textmill.sources.hub_loading import HubSet
from textmill.sources.reading import Row, Table, as_cell, locate
from textmill.sources.settings import ColumnSource, Expected

_NO_CLASS = "-1"
_HIDDEN = ("", "[]", _NO_CLASS)
"""What stands in a split whose answers are kept secret."""


class HubSource(ColumnSource):
    path: str
    config: str | None = None
    revision: str | None = None
    train: str = "auto"
    valid: str | None = "auto"
    """The name of a split. `auto` takes the one that is named so, if it has labels, and null carves one from train."""
    test: str | None = "auto"
    expect: dict[Literal["train", "valid", "test"], Expected] = {}  # noqa: RUF012 (pydantic copies defaults)

    def tables(self, name: str, scratch: Path) -> Iterator[tuple[str, Table]]:
        hub_set = HubSet(name, self.path, self.config, self.revision, scratch)
        chosen, warnings = self._choose(name, hub_set.splits)
        splits = {found: self._flat(hub_set.load(found)) for found in dict.fromkeys(chosen.values())}
        for split, found in list(chosen.items()):
            if self._is_hidden(splits[found], splits[chosen["train"]]):
                if split == "train" or getattr(self, split) != "auto":
                    advice = f"carve that split from train with --{split} none (`{split}: null` in params.yaml), or "
                    raise UserError(
                        f"{self.path}, split {found} has no labels; {advice * (split != 'train')}name another"
                    )
                warnings.append(
                    f"the set's split {chosen.pop(split)!r} hides its labels, so {split} is carved from train."
                )
        for split, found in chosen.items():
            where, flat = f"{self.path}, split {found}", splits[found]
            table = _table(where, flat, self.columns(), self.locate_carried(split, where, flat.column_names))
            table.warnings = warnings if split == "train" else []
            if self.label and split != "train":
                column = table.header[table.positions[-1]]
                if _NO_CLASS not in map(as_cell, splits[chosen["train"]][column][:]):  # Else it is a class.
                    table.rows = _without_hidden(table.rows, table.positions[-1])
            yield split, table

    def _flat(self, rows: Any) -> Any:
        """A mapping of labels stays one column."""
        flat, whole = rows.flatten(), set(map(fold, self.labels or ()))
        for column in rows.column_names:
            if fold(column) in whole and column not in flat.column_names:
                flat = flat.add_column(column, list(map(as_cell, rows[column][:])))
        return flat

    def _choose(self, name: str, names: list[str]) -> tuple[dict[str, str], list[str]]:
        """The set's name for each split that it supplies, and warnings."""
        asked = {split: getattr(self, split) for split in SPLIT_WORDS if getattr(self, split)}
        chosen = {split: choose(one, names, f"sources.{name}.{split}") for split, one in asked.items() if one != "auto"}
        warnings = []
        for split in (split for split in asked if split not in chosen):
            free = [one for one in names if one not in chosen.values() or one == split == "train"]
            fitting = [word for word in SPLIT_WORDS[split] if word in free][:1]
            fitting = fitting or [one for one in free if named_split(one) == split]
            if split == "train" and not fitting:
                fitting = free if len(free) == 1 else [one for one in free if not named_split(one)]
            if len(fitting) == 1:
                chosen[split] = fitting[0]
            elif split == "train":
                raise UserError(
                    f"{self.path} has the splits {', '.join(names)}; name the one to train on with --train (`train:` "
                    "in params.yaml), and any others with --valid and --test"
                )
            elif fitting:
                warnings.append(f"{split} is carved from train; --{split} would choose among {', '.join(fitting)}.")
        return {split: chosen[split] for split in SPLIT_WORDS if split in chosen}, warnings

    def _is_hidden(self, split: Any, train: Any) -> bool:
        last = train.column_names[locate(self.path, train.column_names, self.columns())[-1]]
        if last not in split.column_names:
            return True
        table = _table(self.path, split, self.columns(), {})
        targets = table.positions[len(self.inputs()) :]
        return all(cells[position].strip() in _HIDDEN for _, cells in table.rows for position in targets)


def _without_hidden(rows: Iterator[Row], target: int) -> Iterator[Row]:
    for number, cells in rows:
        cells[target] = "" if cells[target] == _NO_CLASS else cells[target]
        yield number, cells


def _table(name: str, flat: Any, columns: list[str], carried: dict[str, int]) -> Table:
    """`carried` holds positions among all the split's columns, of which the table has only those that it needs."""
    positions = locate(name, flat.column_names, columns)
    kept = list(dict.fromkeys([*positions, *carried.values()]))
    header = [flat.column_names[position] for position in kept]
    classes = {
        position: {str(index): label for index, label in enumerate(names)}
        for position, column in enumerate(header)
        # A list of classes keeps their names in its `feature`.
        if (names := getattr(getattr(flat.features[column], "feature", flat.features[column]), "names", None))
    }

    def rows() -> Iterator[Row]:
        batches = flat.select_columns(header).with_format("arrow").iter(BATCH_ROWS)
        for number, cells in arrow_rows(batch.select(header) for batch in batches):
            for position, names in classes.items():
                labels = [names.get(index, "") for index in listed_labels(cells[position])]  # -1 marks no label.
                is_list = cells[position].startswith("[")
                cells[position] = json.dumps(list(filter(None, labels)), ensure_ascii=False) if is_list else labels[0]
            yield number, cells

    carried = {key: kept.index(position) for key, position in carried.items()}
    return Table(name, header, list(map(kept.index, positions)), rows(), has_header=False, unit="row", carried=carried)
