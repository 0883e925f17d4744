"""Whether a column's labels are classes, and which of them are spellings of one class."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from statistics import mean, median

from textmill.errors import UserError
from textmill.runtime.cells import canonical_number
from textmill.runtime.normalize import fold
from textmill.sources.summary import quoted, some

_INSIST = "If each value really is one class, pass --as-classes (`as_classes: true` in params.yaml)"
SEVERAL = f"To give each row several, name the column with --labels (`labels:` in params.yaml). {_INSIST}"
_MANY_CLASSES = 20
_FEW_CLASSES = 5
_WELL_USED_ROWS = 5
_TAIL_SHARE, _SHORTEST_TAIL = 0.1, 4
"""How many of the lowest or highest values make a tail."""
_THIN = 0.35
"""A tail is thin if its values average at most this share of the median value's rows."""
_FLOAT_DIGITS = 15
_ABOUT_HALF = 0.45
_NEARLY_ALL = 0.9
_ITEM = re.compile(r"""  "(?:[^"\\]|\\.)*+"  |  '(?:[^'\\]|\\.)*+'  |  -?\d[\d.]*+  |  (?i:true|false)  """, re.VERBOSE)
_LIST = re.compile(rf"\[ (?: {_ITEM.pattern} | null | None | [,\s] )*+ \]", re.VERBOSE)
_AMOUNT = re.compile(
    r"(?P<currency>[$€£¥]?) ?(?P<size>[-+]?\d+(?:[.,]\d+)?)(?:[.,]\d+)*(?:e[-+]?\d+)? ?(?P<unit>[^\d\s]*)"
)
_BIN = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")
_HALF = re.compile(r"-?\d+,[05]0*")
_LIST_MARKS = (",", ";", "|", "、", "+", "#")
_NAME_MARKS = ("/", "&", ":", " and ", " ")
"""These are common within the name of one class, so it takes more to show that they join several."""


def listed_labels(cell: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy writes it, or else the cell alone."""
    if _LIST.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            items = (_unquoted(item) if item[0] in "\"'" else item for item in _ITEM.findall(cell))
            return [item for item in items if item.strip()]
    return [cell]


def _unquoted(item: str) -> str:
    with suppress(ValueError):
        return str(json.loads(item))
    return str(ast.literal_eval(item))


def check_classes(where: str, classes: Counter[str]) -> None:
    """Refuse labels that seem to be something other than one class for each row."""
    if found := _label_set(classes):
        joined, mark = found
        separator = f", separated by {mark!r} (--separator)" * (mark != ",")
        raise UserError(f"{where}: a value such as {joined[:80]!r} seems to hold several labels{separator}. {SEVERAL}")
    if _is_measurement(classes):
        raise UserError(
            f"{where}: its {len(classes):,} different numbers look like a measurement, which a classifier cannot "
            f"predict; group them into a few ranges. {_INSIST}"
        )
    if len(classes) > _MANY_CLASSES and sum(rows == 1 for rows in classes.values()) > _NEARLY_ALL * classes.total():
        raise UserError(f"{where}: nearly every row has its own value. Are --text and --label swapped? {_INSIST}")


def check_labels(where: str, labels: Counter[str], rows: int, split: bool) -> None:
    """Refuse what seem not to be the labels of these rows. `split` if they were cut at the usual separator."""
    if split and (found := _label_set(labels)):
        raise UserError(
            f"{where}: {found[0][:80]!r} seems to be several labels. Name what stands between them with "
            f"--separator {found[1]!r} (`separator:` in params.yaml), or give --separator , if it is one label"
        )
    if min(len(labels), rows) > _MANY_CLASSES and min(len(labels) / labels.total(), len(labels) / rows) > _NEARLY_ALL:
        raise UserError(f"{where}: nearly every row has labels of its own. Are --text and --labels swapped? {_INSIST}")


def _label_set(labels: Collection[str]) -> tuple[str, str] | None:
    """A label that joins others, and its mark, if about half of the joined labels do.

    `(0, 10]` and half stars join nothing.
    """
    halves = all(_HALF.fullmatch(label) for label in labels if "," in label)
    labels = [label for label in labels if not _BIN.fullmatch(label) and not (halves and "," in label)]
    for mark in _LIST_MARKS + _NAME_MARKS:
        parts = {label: _parts(label, mark) for label in labels}
        joined = {label: names for label, names in parts.items() if len(names) > 1}
        alone = {names[0] for names in parts.values() if len(names) == 1}
        known = _labels_among(joined.values(), alone, mark)
        sets = [label for label, names in joined.items() if known.issuperset(names)]
        fewest = len(joined) * _ABOUT_HALF if mark in _LIST_MARKS else len(joined) // 2 + 1
        if sets and len(sets) >= fewest:
            return sets[0], mark
    return None


def _labels_among(joined: Collection[list[str]], alone: set[str], mark: str) -> set[str]:
    """The parts that seem to be labels in their own right. In a name or a hierarchy, each part keeps its place."""
    moving = {names[0] for names in joined} & {name for names in joined for name in names[1:]}
    if mark in _NAME_MARKS:
        return alone | moving if moving else set()
    uses = Counter(name for names in joined for name in names)
    shared = {name for name, count in uses.items() if count > 1}
    return alone | shared if moving or alone & uses.keys() else set()


def _parts(label: str, separator: str) -> list[str]:
    parts = (part.strip("[]{}()'\" ") for part in unicodedata.normalize("NFKC", label).split(separator))
    return list(dict.fromkeys(filter(None, parts)))


def _is_measurement(classes: Counter[str]) -> bool:
    """Many numbers with a unit, few rows each or a thin tail. Evenly filled, well-used numbers are codes."""
    amounts = [found for label in classes if (found := _AMOUNT.fullmatch(label))]
    if len(amounts) <= _FEW_CLASSES or len(amounts) < _NEARLY_ALL * len(classes):
        return False
    amounts.sort(key=_size)
    rows = [classes[found[0]] for found in amounts]
    if len(amounts) <= _MANY_CLASSES:  # In a small file, only fractions that seldom repeat show it.
        return median(rows) == 1 and any(_size(found) % 1 for found in amounts)
    unit, with_unit = Counter(found["currency"] + found["unit"] for found in amounts).most_common(1)[0]
    if unit and with_unit >= _NEARLY_ALL * len(amounts):
        return True
    tail = max(_SHORTEST_TAIL, int(_TAIL_SHARE * len(rows)))
    return median(rows) < _WELL_USED_ROWS or min(mean(rows[:tail]), mean(rows[-tail:])) <= _THIN * median(rows)


def _size(amount: re.Match[str]) -> float:
    return float(amount["size"].replace(",", "."))


def usual_spellings(labels: Counter[str], classes: Collection[str]) -> dict[str, str]:
    """For each label that is another spelling of one of train's `classes`, or else of a commoner label, that one."""
    usual = {_meaning(name): name for name in classes}
    spellings = {label: usual.setdefault(_meaning(label), label) for label, _ in labels.most_common()}
    return {label: spelling for label, spelling in spellings.items() if spelling != label}


def _meaning(label: str) -> str:
    """What a label's spellings share: `1`, `1.00` and `True`, or `Not spam` and `not_spam`.

    Single letters keep their case, and numbers keep their leading zeros.
    """
    label = unicodedata.normalize("NFKC", label).removesuffix(".0").rstrip(".") or label
    if len(label) == 1:
        return label
    with suppress(ValueError):
        if len(label) <= _FLOAT_DIGITS and not re.match(r"0\d", label) and (number := canonical_number(label)):
            return number
    return re.sub(r"(?<=[^\W\d])[-_](?=[^\W\d])", "", fold(label))


def check_shared(where: str, labels: Collection[str], classes: Collection[str]) -> None:
    """Refuse a held-out file on which every answer would be wrong."""
    if not any(label in classes for label in labels):
        raise UserError(
            f"{where} shares no class with train: {_contrast(labels, classes)}. "
            "Give it train's labels, or leave it out to have that split carved from train"
        )


def check_known(where: str, labels: Counter[str], classes: Collection[str]) -> None:
    """Refuse a held-out file that seems to code its classes otherwise than train does."""
    unknown = Counter({label: rows for label, rows in labels.items() if label not in classes})
    if unknown.total() > 1 and unknown.total() >= _ABOUT_HALF * labels.total():  # One row shows no coding.
        raise UserError(
            f"{where}: {unknown.total():,} of its {labels.total():,} rows are of classes that train lacks: "
            f"{_contrast(unknown, classes)}. Give it train's labels. {_INSIST}"
        )


def _contrast(labels: Collection[str], classes: Collection[str]) -> str:
    return f"it has {some(map(quoted, sorted(labels)))}, and train has {some(map(quoted, sorted(classes)))}"
