"""What callers pass to a predictor, as a checked list of texts."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from textmill.errors import UserError
from textmill.runtime.normalize import MOST_CHARACTERS, fold, normalize
from textmill.runtime.schema import Schema


def checked_texts(data: Any, schema: Schema) -> list[str]:
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise UserError(f"pass a list of texts, such as [text], not {type(data).__name__}")
    texts = data if isinstance(data, list) and set(map(type, data)) <= {str} else _as_texts(data, schema)
    if set(map(type, texts)) - {str} or max(map(len, texts), default=0) > MOST_CHARACTERS:
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise UserError(f"input {number} is {type(text).__name__}, not text")
            if len(text) > MOST_CHARACTERS:
                raise UserError(f"input {number} has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}")
    return texts


def _as_texts(data: Any, schema: Schema) -> list[Any]:
    """From texts, rows of numbers, records or a table."""
    data = _plain(data)
    if isinstance(data, Mapping):
        columns = [cells if isinstance(cells, list) else [cells] for cells in map(_plain, data.values())]
        if len(set(map(len, columns))) > 1:
            raise UserError("the columns differ in length")
        data = [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]
    return [_text(_plain(row), schema) for row in data]


def _text(row: Any, schema: Schema) -> Any:
    if isinstance(row, Mapping):
        row = _cells(row, schema)
    if not isinstance(row, list | tuple):
        return row
    if schema.tabbed and len(row) == len(schema.inputs):
        return "\t".join(normalize(_cell(_plain(cell))) for cell in row)
    if len(row) == 1 and (not schema.numeric or isinstance(row[0], str)):
        return _plain(row[0])
    if not schema.numeric or len(row) != len(schema.inputs):
        raise UserError(f"a row has {len(row)} values, but the model takes {schema.listed_inputs}")
    return ",".join(_cell(_plain(cell)) for cell in row)


def _cells(record: Mapping[Any, Any], schema: Schema) -> Sequence[Any]:
    """By the names that the model was trained on; by position only where no name can mislead."""
    if all(name in record for name in schema.inputs):
        return [record[name] for name in schema.inputs]
    keys = {fold(str(key)): key for key in record}
    missing = [name for name in schema.inputs if name not in record and fold(name) not in keys]
    if not missing:
        return [record[name if name in record else keys[fold(name)]] for name in schema.inputs]
    if (len(record) == 1 and not schema.numeric and not schema.tabbed) or all(isinstance(name, int) for name in record):
        return list(record.values())
    raise UserError(f"the model takes the columns {schema.listed_inputs}, and the input has no {missing[0]!r}")


def _cell(cell: Any) -> str:
    if cell is None or str(cell) in ("<NA>", "nan", "NaT"):
        return ""
    if not isinstance(cell, Real | str):
        raise UserError(f"{type(cell).__name__} is neither a number nor text")
    return str(cell)


def _plain(value: Any) -> Any:
    """Without the types of NumPy and pandas, which is slow to import and so is known by its attributes."""
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return value.to_dict("records")
    return value.tolist() if hasattr(value, "tolist") else value
