"""Predicting for a table: the same rows come out, with more columns."""

import shlex
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import BinaryIO

from textmill.batch.asking import Asker, joined_words
from textmill.batch.lines import warn_too_long
from textmill.batch.writers import Answered, Cell, write_table
from textmill.errors import UserError
from textmill.runtime.cells import BadNumber, DecimalMark, joined_row
from textmill.runtime.normalize import fold
from textmill.runtime.predictor import Explanation, Prediction
from textmill.runtime.records import joined_cells
from textmill.runtime.schema import Schema
from textmill.sources.examples import misread
from textmill.sources.reading import Table
from textmill.sources.table import TableOptions, open_table

_BLOCK_ROWS = 2048


def input_columns(schema: Schema, texts: list[str] | None, features: list[str] | None) -> list[str]:
    """Those of training, unless the user gives other names for the texts or the features."""
    if texts and len(texts) < schema.texts:
        texts = [name.strip() for value in texts for name in value.split(",")]
    own_texts, own_features = schema.inputs[: schema.texts], schema.inputs[schema.texts :]
    for option, given, own in ("--text", texts, own_texts), ("--features", features, own_features):
        if given and len(given) != len(own):
            raise UserError(f"{option}: this model reads {len(own)} column(s) of that kind: {', '.join(own) or 'none'}")
    return [*(texts or own_texts), *(features or own_features)]


def predict_table(
    asker: Asker,
    file: Path,
    columns: list[str],
    options: TableOptions,
    out: BinaryIO,
    named: Path | None,
) -> None:
    """`named` is the output's name, which gives its format."""
    schema = asker.predictor.codec.schema
    kept = {name: value for name, value in schema.dialect.given().items() if name not in options.model_fields_set}
    if columns != list(schema.inputs):
        kept.pop("header", None)
    as_trained = options.model_copy(update=kept)
    with open_table(file, columns, as_trained, schema.texts) as table:
        # Other formats hold numbers as numbers, whatever mark the training's file had.
        decimal = (as_trained if table.delimiter else options).decimal
        shown = [f"--{name} {shlex.quote(value)}" for name, value in kept.items() if isinstance(value, str)]
        if shown and table.delimiter:
            print(f"{file} is read with {' '.join(shown)}, as in training.", file=sys.stderr)
        names = _free_names(table.header, asker)
        write_table(file, as_trained.encoding, table, names, _answer(asker, table, decimal), out, named, decimal or ".")


def _free_names(header: list[str], asker: Asker) -> list[str]:
    """Names for the new columns that hide none of the user's."""
    taken, top = set(map(fold, header)), asker.top
    wanted = ["predicted", "score"]
    wanted += [f"{name}_{rank}" for rank in range(1, top + 1) for name in ("candidate", "score") if top > 1]
    wanted += ["words"] * asker.explain
    prefix = next(p for p in ("new_" * n for n in count()) if taken.isdisjoint(p + name for name in wanted))
    return [prefix + name for name in wanted]


def _answer(asker: Asker, table: Table, decimal: DecimalMark | None) -> Iterator[Answered]:
    predictor = asker.predictor
    schema = predictor.codec.schema
    numbers = schema.numeric and not schema.tabbed
    while rows := list(islice(table.rows, _BLOCK_ROWS)):
        inputs = ([cells[position] for position in table.positions] for _, cells in rows)
        try:
            texts = [
                joined_row(cells, decimal, row) if numbers else joined_cells(cells, schema, decimal, row)
                for row, cells in enumerate(inputs)
            ]
            predictions = asker.ask(texts)
        except BadNumber as error:
            raise misread(table, rows[error.row][0], error) from None
        warn_too_long(predictor, table.unit, [row[0] for row, p in zip(rows, predictions, strict=True) if p.too_long])
        for (line, cells), prediction in zip(rows, predictions, strict=True):
            new = _cells(prediction, asker.top)
            yield line, cells, new if any(map(str.strip, cells)) else [None] * len(new)


def _cells(prediction: Prediction, top: int) -> list[Cell]:
    cells: list[Cell] = [prediction.text, round(prediction.score, 6)]
    if top > 1:
        cells += [cell for one in prediction.candidates for cell in (one.text, round(one.score, 6))]
        cells += [None] * (2 + 2 * top - len(cells))
    if isinstance(prediction, Explanation):
        cells.append(joined_words(prediction))
    return cells
