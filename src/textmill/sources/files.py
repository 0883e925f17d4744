"""`kind: files`: tables or line-aligned text files, in the source's folder or at checksummed URLs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from textmill.config import nearest
from textmill.errors import UserError
from textmill.sources.download import Remote, obtain
from textmill.sources.reading import ReadOptions, Table
from textmill.sources.settings import ColumnSource
from textmill.sources.table import aligned_table, open_table
from textmill.workspace.layout import SPLITS


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


File = Annotated[
    Annotated[str, Tag("name")] | Annotated[Remote, Tag("remote")],
    Discriminator(lambda value: "remote" if isinstance(value, dict | Remote) else "name"),
]
Files = Annotated[tuple[File, ...], BeforeValidator(_as_list), Field(min_length=1, max_length=2)]
"""One table, or two text files whose lines pair up."""


class FilesSource(ReadOptions, ColumnSource):
    train: Files
    valid: Files | None = None
    test: Files | None = None

    @model_validator(mode="after")
    def _inside_folder(self) -> Self:
        for files in filter(None, (self.train, self.valid, self.test)):
            if len(files) == 2 and self.features:
                raise ValueError("`features` come from one table, not from two line-aligned files")
            if len(files) == 2 and files is self.train and (keys := list(self.carried())):
                raise ValueError(f"`{keys[0]}` is a column of a table, which two line-aligned files do not have")
            for file in files:
                if isinstance(file, str) and (Path(file).is_absolute() or ".." in Path(file).parts or "://" in file):
                    raise ValueError(
                        f"{file} must be a file inside `folder`, where DVC sees it change, or {{url: ..., sha256: ...}}"
                    )
        return self

    def check_files(self, name: str) -> None:
        for file in (*self.train, *(self.valid or ()), *(self.test or ())):
            if isinstance(file, str) and not (self.folder / file).is_file():
                hint = nearest(file, [path.name for path in self.folder.glob("*")])
                raise UserError(
                    f"sources.{name}: no file {self.folder / file}; correct its name, or run `dvc pull`{hint}"
                )

    def tables(self, name: str, scratch: Path) -> Iterator[tuple[str, Table]]:
        # Every file is at hand and checked before the first is read.
        paths = {
            split: [self._path(name, file, scratch / f"{split}-{side}") for side, file in enumerate(files)]
            for split in SPLITS
            if (files := getattr(self, split))
        }
        return self.read(paths)

    def read(self, paths: dict[str, list[Path]]) -> Iterator[tuple[str, Table]]:
        """The tables in `paths`, wherever they are, read with this source's settings."""
        for split, (path, *other) in paths.items():
            if other:
                yield split, aligned_table(path, other[0], self.columns(), self.encoding)
            else:
                with open_table(path, self.columns(), self, texts=2 if self.to else 1 if self.text else 0) as table:
                    table.carried = self.locate_carried(split, table.name, table.header, table.has_header)
                    yield split, table

    def _path(self, name: str, file: str | Remote, scratch: Path) -> Path:
        if isinstance(file, Remote):
            scratch.mkdir()
            return obtain(name, file, self.folder, scratch)
        self.check_files(name)
        return self.folder / file
