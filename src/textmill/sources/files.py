"""`kind: files`: tables, archives, folders or pairs of files, in the source's folder or at checksummed URLs."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from textmill.config import nearest
from textmill.errors import UserError
from textmill.runtime.normalize import fold
from textmill.runtime.schema import Dialect
from textmill.sources.download import Remote, obtain
from textmill.sources.formats.contents import Part
from textmill.sources.reading import ReadOptions, Table, are_numbers
from textmill.sources.settings import ColumnSource, as_list
from textmill.sources.table import open_splits
from textmill.workspace.layout import SPLITS

File = Annotated[
    Annotated[str, Tag("name")] | Annotated[Remote, Tag("remote")],
    Discriminator(lambda value: "remote" if isinstance(value, dict | Remote) else "name"),
]
Files = Annotated[tuple[File, ...], BeforeValidator(as_list), Field(min_length=1, max_length=2)]
"""One table, archive or folder; two text files whose lines pair up; or two locale files."""


class FilesSource(ReadOptions, ColumnSource):
    train: Files
    valid: Files | None = None
    test: Files | None = None

    @model_validator(mode="after")
    def _inside_folder(self) -> Self:
        for files in filter(None, (self.train, self.valid, self.test)):
            if len(files) == 2 and (self.features or len(self.columns()) > 2):
                raise ValueError("`features`, and more than two columns, come from one table, not from two files")
            if len(files) == 2 and files is self.train and (keys := list(self.carried())):
                raise ValueError(f"`{keys[0]}` is a column of a table, which two line-aligned files do not have")
            for file in files:
                if isinstance(file, str) and (Path(file).is_absolute() or ".." in Path(file).parts or "://" in file):
                    raise ValueError(
                        f"{file} must be a file inside `folder`, where DVC sees it change, or {{url: ..., sha256: ...}}"
                    )
        return self

    def mappings(self) -> set[str]:
        return set(map(fold, self.labels or ()))

    def dialect(self) -> Dialect:
        """Most encodings need not be kept, since their files are refused as UTF-8. Those of seven bits pass."""
        foreign = "é日한".encode(self.encoding, "ignore")
        return Dialect(
            decimal=super().dialect().decimal,
            quote=None if self.quote == '"' else self.quote,
            quoting=None if self.quoting == "auto" else self.quoting,
            encoding=self.encoding if foreign and foreign.isascii() else None,
            header=True if self.has_header(self.columns()) and are_numbers(self.inputs()) else None,
        )

    def check_files(self, name: str) -> None:
        for file in (*self.train, *(self.valid or ()), *(self.test or ())):
            if isinstance(file, str) and not (self.folder / file).exists():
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

    def read(self, paths: dict[str, list[Path]]) -> Generator[tuple[str, Table]]:
        """The tables in `paths`, wherever they are, read with this source's settings."""
        texts = 2 if self.to else len(self.text or ())
        with ExitStack() as stack:
            parts: dict[str, Part] = {}
            for split in filter(paths.__contains__, SPLITS):
                found = stack.enter_context(open_splits(paths[split], split, self.columns(), self, texts))
                parts |= found if split == "train" else {split: found[split]}
            for split in filter(parts.__contains__, SPLITS):
                with parts[split].open() as table:
                    table.warnings += parts[split].warnings
                    table.carried = self.locate_carried(split, table.name, table.header, table.has_header)
                    yield split, table

    def _path(self, name: str, file: str | Remote, scratch: Path) -> Path:
        if isinstance(file, Remote):
            scratch.mkdir()
            return obtain(name, file, self.folder, scratch)
        self.check_files(name)
        return self.folder / file
