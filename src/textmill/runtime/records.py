"""A row's input cells as the one string that travels between stages and into a predictor, and back."""

import csv
from collections.abc import Callable, Sequence

from textmill.errors import UserError
from textmill.runtime.cells import BadNumber, DecimalMark, canonical_number, canonical_row, cell_text
from textmill.runtime.schema import Schema


def joined_cells(cells: list[str], schema: Schema, decimal: DecimalMark | None = None, index: int = 0) -> str:
    """With each text normalized, and each number in one spelling. `index` is the row's, for an error."""
    if not schema.tabbed:
        return canonical_row(cells, decimal, index) if schema.numeric else cell_text(cells[0])
    texts, plain = schema.texts, list[str]()
    try:
        for column, (name, cell) in enumerate(zip(schema.inputs, cells, strict=True)):
            is_words = column < texts or name in schema.categories
            plain.append(cell_text(cell) if is_words else canonical_number(cell, decimal))
    except ValueError as error:
        raise BadNumber(str(error), index, len(plain)) from None
    return "\t".join(plain)


def split_row(row: str, schema: Schema, index: int = 0) -> list[str]:
    """A blank row has every cell empty. Features with no text may also be given as a line of CSV."""
    if not schema.tabbed and not schema.numeric:
        return [row]
    if not row.strip():
        return [""] * len(schema.inputs)
    cells = row.split("\t")
    if schema.numeric and len(cells) == 1 and len(schema.inputs) > 1:
        cells = next(csv.reader([" ".join(row.split())[: csv.field_size_limit()]], skipinitialspace=True))
    if len(cells) != len(schema.inputs):
        raise BadNumber(
            f"it has {len(cells)} cell{'s' * (len(cells) > 1)}, but the model takes the columns "
            f"{schema.listed_inputs}. Give a table with those names, or separate the cells by tabs",
            index,
        )
    return cells


def columns_of(rows: Sequence[str], schema: Schema) -> list[Sequence[str]]:
    """The cells of `rows`, column by column."""
    table = [split_row(row, schema, index) for index, row in enumerate(rows)]
    return [*zip(*table, strict=True)] if table else [()] * len(schema.inputs)


def with_texts(rows: Sequence[str], schema: Schema, change: Callable[[Sequence[str]], list[str]]) -> list[str]:
    """The rows with each column of text changed, and their features as they were."""
    if not schema.tabbed:
        return change(rows)
    columns = columns_of(rows, schema)
    return list(map("\t".join, zip(*map(change, columns[: schema.texts]), *columns[schema.texts :], strict=True)))


def regrouped(rows: list[str], given: Schema, wanted: Schema, who: str) -> list[str]:
    """Rows of the columns `given`, for the model `who`, which takes those `wanted`. A lone text may change its name."""
    if given.inputs == wanted.inputs and given.tabbed == wanted.tabbed:
        return rows
    if not (given.tabbed or given.numeric or wanted.tabbed or wanted.numeric):
        return rows
    if missing := [name for name in wanted.inputs if name not in given.inputs]:
        raise UserError(f"{who} needs the column {missing[0]!r}, which today's rows lack")
    places, table = list(map(given.inputs.index, wanted.inputs)), (split_row(row, given) for row in rows)
    return [joined_cells([cells[at] for at in places], wanted, None, index) for index, cells in enumerate(table)]
