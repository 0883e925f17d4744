"""From a table's rows to normalized examples, with a count of every row left out."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from textmill.errors import UserError
from textmill.runtime.cells import BadNumber, DecimalMark, cell_text
from textmill.runtime.codecs.labels import split_labels
from textmill.runtime.normalize import MOST_CHARACTERS, fold
from textmill.runtime.records import joined_cells
from textmill.runtime.schema import Schema
from textmill.sources.classes import SEVERAL, listed_labels
from textmill.sources.label_sets import BadLabels, SetReader
from textmill.sources.reading import HEAD_ROWS, Table

MAX_CLASSES = 10_000
MAX_LABEL = 1_000
_NO_NAME = "a word such as NULL or N/A in place of an empty label"
_CATEGORY = "If the column holds categories, name it in --categories too (`categories:` in params.yaml)"


def read_examples(
    table: Table,
    schema: Schema,
    skipped: Counter[str],
    keep_empty: bool,
    decimal: DecimalMark | None = None,
    as_classes: bool = False,
    separator: str = ",",
) -> Iterator[tuple[int, str, str, list[str]]]:
    """The line, input, target and cells of each usable row. `keep_empty` keeps rows with no input, to be scored."""
    inputs, targets = table.positions[: len(schema.inputs)], table.positions[len(schema.inputs) :]
    target = targets[0]
    target_name = fold(table.header[target]) if table.has_header else None
    no_target = "no translation" if schema.task == "translation" else "no label"
    sets, rows = None, table.rows
    if schema.task == "multilabel":
        head = list(islice(rows, HEAD_ROWS))
        sample = (cells[at] for _, cells in head for at in targets)
        sets, rows = SetReader([table.header[at] for at in targets], separator, sample), chain(head, rows)
    known: set[str] = set()
    classes: set[str] = set()
    for line, cells in rows:
        answer: str | None = cells[target]
        if len(cells[target]) > MOST_CHARACTERS or len(cells[inputs[0]]) > MOST_CHARACTERS:
            raise UserError(
                f"{table.name}: {table.unit} {line} has a cell past the limit of {MOST_CHARACTERS:,} characters"
            )
        if answer not in known and target_name and fold(cells[target]) == target_name and _repeats_header(table, cells):
            skipped["the header again"] += 1
            continue
        if sets:
            answer = _label_set(table, line, cells, targets, sets)
        else:
            answer = cell_text(cells[target]) or None
            if answer and answer.startswith("[") and schema.task == "classification":
                answer = _only_label(table, line, answer, as_classes)
        if answer is None:
            skipped[no_target if any(cell.strip() for cell in cells) else "only empty cells"] += 1
            continue
        try:
            text = joined_cells([cells[at] for at in inputs], schema, decimal)
        except BadNumber as error:
            raise UserError(f"{misread(table, line, error)}. {_CATEGORY}") from None
        if len(text) > MOST_CHARACTERS:
            raise UserError(f"{table.name}: {table.unit} {line} is past the limit of {MOST_CHARACTERS:,} characters")
        if not keep_empty and not text.strip("," if schema.numeric and not schema.tabbed else "\t"):
            skipped["no features" if schema.numeric else "no text"] += 1
            continue
        if schema.task != "translation" and answer not in known:
            known.add(answer)
            for label in split_labels(answer) if sets else [answer]:
                classes.add(label)
                _check_class(table, line, label, len(classes))
        yield line, text, answer, cells
    try:
        if sets:
            sets.finish()
    except BadLabels as error:
        raise UserError(f'{table.name}, column "{table.header[target]}": {error}') from None


def _only_label(table: Table, line: int, cell: str, as_classes: bool) -> str | None:
    """Of a cell that may be a list."""
    labels = listed_labels(cell)
    if len(labels) > 1 and not as_classes:
        raise UserError(f"{table.name}: {table.unit} {line} has several labels, {cell[:80]!r}. {SEVERAL}")
    return cell if len(labels) > 1 else cell_text("".join(labels)) or None


def _label_set(table: Table, line: int, cells: list[str], targets: list[int], sets: SetReader) -> str | None:
    """Empty cells say that no label applies, unless the whole row is empty."""
    own = tuple([cells[at] for at in targets])
    try:
        written = sets.read(own)
    except BadLabels as error:
        column = table.header[targets[error.column]]
        raise UserError(f'{table.name}: {table.unit} {line}, column "{column}": {error}') from None
    if written is not None and sets.passes_over(own):
        table.repairs[_NO_NAME] = table.repairs.get(_NO_NAME, 0) + 1
    return written if written or any(map(str.strip, cells)) else None


def _repeats_header(table: Table, cells: list[str]) -> bool:
    """As happens when files are joined end to end."""
    return all(fold(cells[position]).strip('"') == fold(table.header[position]) for position in table.positions)


def misread(table: Table, line: int, error: BadNumber) -> UserError:
    column = table.header[table.positions[error.column]]
    return UserError(f'{table.name}: {table.unit} {line}, column "{column}": {error.reason}')


def _check_class(table: Table, line: int, label: str, classes: int) -> None:
    if len(label) > MAX_LABEL:
        fault = f"has a label past the limit of {MAX_LABEL:,} characters"
    elif classes > MAX_CLASSES:
        fault = f"brings more than the limit of {MAX_CLASSES:,} classes"
    else:
        return
    column = table.header[table.positions[-1]]
    raise UserError(
        f'{table.name}: {table.unit} {line} {fault}. Is "{column}" really the column of labels, '
        "and not a text or a measurement?"
    )
