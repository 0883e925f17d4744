"""From a table's rows to normalized examples, with a count of every row left out."""

from collections import Counter
from collections.abc import Iterator

from textmill.errors import UserError
from textmill.runtime.cells import DecimalMark, canonical_number, canonical_plain_row, is_plain_row
from textmill.runtime.normalize import MOST_CHARACTERS, normalize
from textmill.runtime.schema import Schema
from textmill.sources.reading import Table, fold

MAX_CLASSES = 10_000
MAX_LABEL = 1_000


def read_examples(
    table: Table, schema: Schema, skipped: Counter[str], keep_empty: bool, decimal: DecimalMark | None = None
) -> Iterator[tuple[int, str, str]]:
    """The line, input and target of each usable row. `keep_empty` keeps rows with no input, so that they are scored."""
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
        answer = normalize(answer)
        if not answer:
            skipped[no_target if any(cell.strip() for cell in cells) else "only empty cells"] += 1
            continue
        if answer not in classes and target_name and fold(answer) == target_name and _repeats_header(table, cells):
            skipped["the header again"] += 1
            continue
        text = read_numbers(table, inputs, line, cells, decimal) if schema.numeric else normalize(cells[inputs[0]])
        if not keep_empty and not (text.strip(",") if schema.numeric else text):
            skipped["no features" if schema.numeric else "no text"] += 1
            continue
        if schema.task == "classification" and answer not in classes:
            classes.add(answer)
            _check_class(table, line, answer, len(classes))
        yield line, text, answer


def _repeats_header(table: Table, cells: list[str]) -> bool:
    """As happens when files are joined end to end."""
    return all(fold(cells[position]).strip('"') == fold(table.header[position]) for position in table.positions)


def read_numbers(table: Table, positions: list[int], line: int, cells: list[str], decimal: DecimalMark | None) -> str:
    chosen = [cells[position] for position in positions]
    if decimal != "," and is_plain_row(",".join(chosen), len(chosen)):
        return canonical_plain_row(chosen)
    numbers = []
    for position in positions:
        try:
            numbers.append(canonical_number(cells[position], decimal))
        except ValueError as error:
            raise UserError(f'{table.name}: {table.unit} {line}, column "{table.header[position]}": {error}') from None
    return ",".join(numbers)


def _check_class(table: Table, line: int, label: str, classes: int) -> None:
    if len(label) > MAX_LABEL:
        fault = f"has a label past the limit of {MAX_LABEL:,} characters"
    elif classes > MAX_CLASSES:
        fault = f"brings more than the limit of {MAX_CLASSES:,} classes"
    else:
        return
    column = table.header[table.positions[-1]]
    raise UserError(f'{table.name}: {table.unit} {line} {fault}. Is "{column}" really the column of labels?')
