"""The settings that kinds of source share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from textmill.config import Config
from textmill.errors import UserError
from textmill.runtime.cells import DecimalMark
from textmill.runtime.normalize import fold
from textmill.runtime.schema import Dialect, Schema
from textmill.sources.days import DateOrder
from textmill.sources.reading import Table, locate


def _share_or_rows(size: float) -> float:
    if size <= 0 or (size >= 1 and size != int(size)):
        raise ValueError(f"must be a share below 1, such as 0.1, or a number of rows, not {size:g}")
    return size


Size = Annotated[float, AfterValidator(_share_or_rows)]


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
"""Of one column, or a list of them."""
COLUMN_KEYS = ("text", "features", "label", "labels", "from", "to")


def makes_a_task(keys: set[str]) -> bool:
    """Of `COLUMN_KEYS`."""
    inputs = keys & {"text", "features"}
    return keys == {"from", "to"} or (bool(inputs) and keys - inputs in ({"label"}, {"labels"}))


class Expected(Config):
    """What a split must hold. `summary.json` gives both values."""

    rows: int | None = None
    digest: str | None = None


class Source(Config):
    """An entry of `sources`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: str
    folder: Path
    seed: int = Field(1, ge=0, lt=2**63)
    valid_size: Size | None = None
    test_size: Size | None = None

    @abstractmethod
    def describe(self) -> Schema: ...

    def carried(self) -> dict[str, str]:
        """The columns that it has for `id`, `group` and `time`."""
        return {}

    def check_files(self, name: str) -> None:
        """Refuse the name of a file that is not there."""

    @abstractmethod
    def tables(self, name: str, scratch: Path) -> Iterator[tuple[str, Table]]:
        """The splits that the source has, train first. Each table is read before the next is asked for."""


class ColumnSource(Source):
    """A source whose columns the user names."""

    text: Names | None = None
    label: str | None = None
    labels: Names | None = None
    """One column that holds each row's several labels, or a column for each label."""
    separator: str = Field(",", min_length=1)
    """Between the labels in one cell."""
    origin: str | None = Field(None, alias="from")
    to: str | None = None
    features: Names | None = None
    categories: Names = ()
    """Those of the `features` that are not numbers."""
    decimal: DecimalMark | None = None
    as_classes: bool = False
    """Each label is one class, though it looks like a measurement, a set of labels or another's spelling."""
    id: str | None = Field(None, min_length=1)
    """Names each row in the results."""
    group: str | None = Field(None, min_length=1)
    """Rows that share it stay in one split."""
    time: str | None = Field(None, min_length=1)
    """The newest rows are held out."""
    date_order: DateOrder | None = None

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        if not makes_a_task({key for key in COLUMN_KEYS if getattr(self, key.replace("from", "origin"))}):
            raise ValueError(
                "name the columns as `text`, `features` or both, with `label` or `labels`; or as `from` and `to`"
            )
        if "separator" in self.model_fields_set and not self.labels:
            raise ValueError("`separator` splits the column `labels`; name that (--labels), or remove it")
        if others := [name for name in self.categories if fold(name) not in map(fold, self.features or ())]:
            raise ValueError(f"`categories` are some of the `features`; name {others[0]!r} there too (--features)")
        columns = self.columns()
        if len(set(map(fold, columns)) - {""}) < len(columns):
            raise ValueError(f"the columns must be named, and differ from one another: {', '.join(columns)}")
        if self.date_order and not self.time:
            raise ValueError("`date_order` says how to read the column `time`; name that too (--time), or remove it")
        if self.group and not self.to and fold(self.group) in map(fold, self.targets()):
            raise ValueError("`group` is the column of labels, which would leave each class in one split; name another")
        return self

    def carried(self) -> dict[str, str]:
        return {key: column for key in ("id", "group", "time") if (column := getattr(self, key))}

    def locate_carried(self, split: str, name: str, header: Sequence[str], named: bool = True) -> dict[str, int]:
        """Only train must have these columns, since only it is shared out."""
        positions = {}
        for key, column in self.carried().items():
            try:
                (positions[key],) = locate(name, header, [column], named)
            except UserError:
                if split == "train":
                    raise
        return positions

    def inputs(self) -> list[str]:
        return [self.origin] if self.origin else [*(self.text or ()), *(self.features or ())]

    def targets(self) -> list[str]:
        return list(self.labels or [str(self.label or self.to)])

    def columns(self) -> list[str]:
        return self.inputs() + self.targets()

    def dialect(self) -> Dialect:
        return Dialect(decimal=self.decimal if self.features else None)

    def describe(self) -> Schema:
        return Schema(
            task="translation" if self.to else "multilabel" if self.labels else "classification",
            inputs=tuple(self.inputs()),
            target=",".join(self.targets()),
            numeric=bool(self.features) and not self.text,
            features=len(self.features or ()) if self.text else 0,
            categories=tuple(name for name in self.features or () if fold(name) in map(fold, self.categories)),
            dialect=self.dialect(),
        )
