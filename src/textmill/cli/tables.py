"""Results as a table between lines of text, for a terminal or in Markdown."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

_MARKUP = re.compile(r"[\\`*_\[\]|~$#!@]|:(?=\S)|(?<=www)\.|^[-+]|(?<=\d)[.)](?= |$)")


class Board(NamedTuple):
    title: str
    table: Sequence[Sequence[str]] = ()
    """The first row is the header, and the first column names the rows."""
    remarks: Sequence[str] = ()

    def plain(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=False)])
            for name, *cells in self.table
        ]
        return "\n  ".join([self.title, *lines, *self.remarks])

    def markdown(self) -> str:
        lines = [f"| {' | '.join(map(as_markdown, row))} |" for row in self.table]
        if lines:
            lines.insert(1, "| --- |" + " ---: |" * (len(self.table[0]) - 1))
        parts = as_markdown(self.title), "\n".join(lines), *map(as_markdown, self.remarks)
        return "\n\n".join(filter(None, parts))


def as_markdown(text: str) -> str:
    """On one line, with nothing left that starts a tag, a link, a mention, a cell or a style."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return html.escape(escaped, quote=False)
