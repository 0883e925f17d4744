"""`kind: hub`: a Hugging Face set, read through `datasets`."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from textmill.config import choose
from textmill.errors import UserError
from textmill.sources.classes import listed_labels
from textmill.sources.download import TIMEOUT_SECONDS, mirror_of, unavailable
from textmill.sources.reading import Row, Table, locate
from textmill.sources.records import BATCH_ROWS, arrow_rows
from textmill.sources.settings import ColumnSource, Expected

_USUAL_NAMES = {"train": ("train",), "valid": ("validation", "valid", "val", "dev"), "test": ("test",)}
_MAX_CSV_COLUMNS = 4096


class HubSource(ColumnSource):
    path: str
    config: str | None = None
    revision: str | None = None
    train: str = "train"
    valid: str | None = "auto"
    """The name of a split. `auto` takes the usual one if the set has it, and null carves one from train."""
    test: str | None = "auto"
    expect: dict[Literal["train", "valid", "test"], Expected] = {}  # noqa: RUF012 (pydantic copies defaults)

    def tables(self, name: str, scratch: Path) -> Iterator[tuple[str, Table]]:
        splits = self._load(name, scratch)
        for split, usual in _USUAL_NAMES.items():
            chosen = getattr(self, split)
            if chosen == "auto":
                chosen = next((candidate for candidate in usual if candidate in splits), None)
            if chosen:
                rows = splits[choose(chosen, splits, f"sources.{name}.{split}")]
                where, flat = f"{self.path}, split {chosen}", rows.flatten()
                yield split, _table(where, flat, self.columns(), self.locate_carried(split, where, flat.column_names))

    def _load(self, name: str, scratch: Path) -> Any:
        mirror = mirror_of(name)
        if mirror and not mirror.is_dir():
            raise unavailable(name, f"the mirror has no {mirror}")
        if not mirror and Path(self.path).exists():
            raise UserError(
                f"sources.{name}.path: {self.path} is local, where DVC would miss a change; use kind: files"
            )
        # Without these, `datasets` imports torch, and reports each use to the hub, even of local files.
        os.environ.update(USE_TORCH="0", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")
        import datasets
        from huggingface_hub import get_session

        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        # Or a set with no `revision` takes the column types that the hub's viewer guessed, and a mirror does not.
        datasets.config.USE_PARQUET_EXPORT = False
        if mirror:
            datasets.disable_progress_bars()
        path = str(mirror.resolve()) if mirror else self.path
        try:
            if not mirror and not datasets.config.HF_HUB_OFFLINE:
                # `datasets` would try a dead host again for a minute. Any answer will do.
                get_session().head(f"{datasets.config.HF_ENDPOINT}/api/datasets/{path}", timeout=TIMEOUT_SECONDS)
            builder = datasets.load_dataset_builder(
                path, self.config, revision=None if mirror else self.revision, cache_dir=str(scratch)
            )
            if builder.name == "csv":  # Its defaults would turn NA into nothing and 007 into 7.
                builder.config.keep_default_na, builder.config.na_values, builder.config.index_col = False, [""], False
                builder.config.converters = dict.fromkeys(_text_columns(builder.info.features), str)
            builder.download_and_prepare()
            return builder.as_dataset()
        except Exception as error:  # `datasets` passes on the errors of its many back ends.
            raise unavailable(name, f"reading {path} failed ({error.__cause__ or error})") from None


def _text_columns(features: Any) -> Iterable[int | str]:
    """Those that the set's card calls strings, or all if it gives no types."""
    if features is None:
        return range(_MAX_CSV_COLUMNS)
    return [name for name, kind in features.items() if getattr(kind, "dtype", None) in ("string", "large_string")]


def _table(name: str, flat: Any, columns: list[str], carried: dict[str, int]) -> Table:
    """`carried` holds positions among all the split's columns, of which the table has only those that it needs."""
    positions = locate(name, flat.column_names, columns)
    kept = list(dict.fromkeys([*positions, *carried.values()]))
    header, target = [flat.column_names[position] for position in kept], flat.column_names[positions[-1]]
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
                cells[position] = labels[0] if len(labels) == 1 else json.dumps(labels, ensure_ascii=False)
            yield number, cells

    if hasattr(flat.features[target], "names") and flat.num_rows and set(flat.unique(target)) <= {-1, None}:
        raise UserError(
            f"{name} has no labels; carve that split from train with --test none (`test: null` in params.yaml), "
            "or name another"
        )
    carried = {key: kept.index(position) for key, position in carried.items()}
    return Table(name, header, list(map(kept.index, positions)), rows(), has_header=False, unit="row", carried=carried)
