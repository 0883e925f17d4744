"""What goes with each row beside its input and target: its line, and its id, group and time if the source has them."""

from array import array
from collections.abc import Iterator
from itertools import compress, islice
from pathlib import Path
from typing import IO

import numpy as np

from textmill.runtime.cells import cell_text
from textmill.runtime.normalize import normalize
from textmill.sources.dates import Dates
from textmill.sources.reading import Table
from textmill.sources.rows import Block
from textmill.sources.separation import Marks
from textmill.sources.settings import Source
from textmill.sources.ties import group_key


class Carried:
    """Ids and groups wait on disk, as lines of `id<tab>group`."""

    def __init__(self, path: Path, table: Table, source: Source) -> None:
        self.columns = ("line", *source.carried())
        self.lacking = [name for key, name in source.carried().items() if key not in table.carried]
        self._path, self._seed = path, source.seed
        self._id, self._group, self._time = map(table.carried.get, ("id", "group", "time"))
        self._lines, self._groups = array("q"), bytearray()
        column = "" if self._time is None else table.header[self._time]
        self._dates = Dates(f'{table.name}, column "{column}"', table.unit, getattr(source, "date_order", None))
        self._times: np.ndarray | None = None
        self._on_disk = bool({"id", "group"} & set(self.columns))

    def open(self) -> IO[bytes]:
        return self._path.open("wb")

    def add(self, file: IO[bytes], line: int, cells: list[str]) -> None:
        self._lines.append(line)
        if self._time is not None:
            self._dates.add(line, cell_text(cells[self._time]))
        if self._on_disk:
            name = "" if self._id is None else normalize(cells[self._id])
            group = "" if self._group is None else cell_text(cells[self._group])
            file.write(f"{name}\t{group}\n".encode())
            self._groups += group_key(group, self._seed)

    def finish(self, train: Carried | None) -> None:
        if self._time is not None:
            self._times = self._dates.times(train._dates.order if train else None)

    def marks(self, chosen: np.ndarray | None = None, carved: bool = False) -> Marks:
        rows = slice(None) if chosen is None else chosen
        groups = None if self._group is None else np.frombuffer(self._groups, "<u8")[rows]
        return Marks(groups, None if self._times is None else self._times[rows], carved)

    def beside(self, blocks: Iterator[Block], chosen: np.ndarray | None) -> Iterator[Block]:
        """`blocks` of all the rows or of the `chosen` ones, with these columns added. A time is in Unix seconds."""
        chosen = np.ones(len(self._lines), bool) if chosen is None else chosen
        lines = np.asarray(self._lines)[chosen]
        times = np.full(len(lines), np.nan) if self._times is None else self._times[chosen]
        with self._path.open("rb") as file:
            names, end = compress(file, chosen.tobytes()), 0
            for block in blocks:
                start, end = end, end + len(block["input"])
                cells = b"".join(islice(names, end - start)).replace(b"\n", b"\t").decode().split("\t")[:-1]
                block |= {"line": list(map(str, lines[start:end].tolist())), "id": cells[::2], "group": cells[1::2]}
                if "time" in self.columns:
                    block["time"] = list(map(str, times[start:end].tolist()))
                yield block
