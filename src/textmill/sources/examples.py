"""From a table's rows to normalized examples, with a count of every row left out."""

from collections import Counter
from collections.abc import Iterator

from textmill.errors import UserError
from textmill.runtime.cells import ERROR_VALUES, BadNumber, DecimalMark, canonical_row
from textmill.runtime.normalize import MOST_CHARACTERS, normalize
from textmill.runtime.schema import Schema
from textmill.sources.classes import SEVERAL, listed_labels
from textmill.sources.reading import Table, fold

MAX_CLASSES = 10_000
MAX_LABEL = 1_000


def read_examples(
    table: Table,
    schema: Schema,
    skipped: Counter[str],
    keep_empty: bool,
    decimal: DecimalMark | None = None,
    as_classes: bool = False,
) -> Iterator[tuple[int, str, str, list[str]]]:
    """The line, input, target and cells of each usable row. `keep_empty` keeps rows with no input, to be scored."""
    *inputs, target = table.positions
    target_name = fold(table.header[target]) if table.has_header else None
    no_target = "no translation" if schema.task == "translation" else "no label"
    classes: set[str] = set()
    for line, cells in table.rows:
        answer = cells[target]
        if len(answer) > MOST_CHARACTERS or len(cells[inputs[0]]) > MOST_CHARACTERS:
            raise UserError(
                f"{table.name}: {table.unit} {line} has a cell past the limit of {MOST_CHARACTERS:,} characters"
            )
        answer = cell_text(answer)
        if schema.task == "classification" and answer.startswith("["):
            labels = listed_labels(answer)
            if len(labels) > 1 and not as_classes:
                raise UserError(f"{table.name}: {table.unit} {line} has several labels, {answer[:80]!r}. {SEVERAL}")
            answer = answer if len(labels) > 1 else cell_text("".join(labels))
        if not answer:
            skipped[no_target if any(cell.strip() for cell in cells) else "only empty cells"] += 1
            continue
        if answer not in classes and target_name and fold(answer) == target_name and _repeats_header(table, cells):
            skipped["the header again"] += 1
            continue
        try:
            text = (
                canonical_row([cells[at] for at in inputs], decimal) if schema.numeric else cell_text(cells[inputs[0]])
            )
        except BadNumber as error:
            raise misread(table, line, error) from None
        if not keep_empty and not (text.strip(",") if schema.numeric else text):
            skipped["no features" if schema.numeric else "no text"] += 1
            continue
        if schema.task == "classification" and answer not in classes:
            classes.add(answer)
            _check_class(table, line, answer, len(classes))
        yield line, text, answer, cells


def _repeats_header(table: Table, cells: list[str]) -> bool:
    """As happens when files are joined end to end."""
    return all(fold(cells[position]).strip('"') == fold(table.header[position]) for position in table.positions)


def cell_text(cell: str) -> str:
    """Normalized. A spreadsheet's error value stands where there is no value."""
    text = normalize(cell)
    return "" if text in ERROR_VALUES else text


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
