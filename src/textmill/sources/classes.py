"""Whether a column's labels are classes, and which class of train another file's label means."""

import ast
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress

from textmill.errors import UserError
from textmill.runtime.cells import canonical_number
from textmill.sources.reading import fold

_INSIST = "If each value really is one class, pass --as-classes (`as_classes: true` in params.yaml)"
SEVERAL = (
    "That would take --labels, which is not available yet; keep one label for each row, or train a yes-or-no "
    f"classifier for each label. {_INSIST}"
)
_MANY = 20
_ABOUT_HALF = 0.45
_NEARLY_ALL = 0.9
_ITEM = re.compile(r"""  "(?:[^"\\]|\\.)*+"  |  '(?:[^'\\]|\\.)*+'  |  -?\d[\d.]*+  |  (?i:true|false)  """, re.VERBOSE)
_LIST = re.compile(rf"\[ (?: {_ITEM.pattern} | null | None | [,\s] )*+ \]", re.VERBOSE)
_AMOUNT = re.compile(r"[$€£¥]? ?([-+]?\d+)((?:[.,]\d+)*(?:e[-+]?\d+)?) ?[^\d\s]{0,3}")
_SEPARATORS = {",": 1, ";": 1, "|": 1, "、": 1, **dict.fromkeys(["/", "+", "&", "#", ":", " and ", " "], 2)}
"""With how many joined labels each must show. The later ones are common within the name of one class."""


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
    if joined := _label_set(classes):
        raise UserError(f"{where}: a value such as {joined[:80]!r} seems to hold several labels. {SEVERAL}")
    if _is_measurement(classes):
        raise UserError(
            f"{where}: its {len(classes):,} different numbers look like a measurement, which a classifier cannot "
            f"predict; group them into a few ranges. {_INSIST}"
        )
    if len(classes) > _MANY and sum(rows == 1 for rows in classes.values()) > _NEARLY_ALL * classes.total():
        raise UserError(f"{where}: nearly every row has its own value. Are --text and --label swapped? {_INSIST}")


def _label_set(labels: Collection[str]) -> str | None:
    """A label that joins others, if most joined labels do. A part is a label if it stands alone or changes place."""
    for separator, fewest in _SEPARATORS.items():
        parts = {label: _parts(label, separator) for label in labels}
        joined = {label: names for label, names in parts.items() if len(names) > 1}
        first, later = {names[0] for names in joined.values()}, {n for names in joined.values() for n in names[1:]}
        known = {names[0] for names in parts.values() if len(names) == 1} | (first & later)
        sets = [label for label, names in joined.items() if known.issuperset(names)]
        if len(sets) >= max(fewest, len(joined) / 4 * fewest):
            return sets[0]
    return None


def _parts(label: str, separator: str) -> list[str]:
    parts = (part.strip("[]{}()'\" ") for part in unicodedata.normalize("NFKC", label).split(separator))
    return list(dict.fromkeys(filter(None, parts)))


def _is_measurement(classes: Counter[str]) -> bool:
    """Many different numbers, unless they count the classes from 0 or 1, or are scattered and well-used codes."""
    amounts = [found for label in classes if (found := _AMOUNT.fullmatch(label))]
    if len(amounts) < _NEARLY_ALL * len(classes):
        return False
    rows_each = classes.total() / len(classes)
    if any(found[2].strip(".,0") for found in amounts):
        return len(amounts) > _MANY or (len(amounts) > 5 and rows_each < 2)
    values = {int(found[1]) for found in amounts}
    if len(values) <= _MANY:
        return False
    if 2 * len(values) > max(values) - min(values):
        return min(values) not in (0, 1) or rows_each < 3
    return rows_each < 10


def usual_spellings(classes: Counter[str]) -> dict[str, str]:
    """For labels that differ from a commoner one only in case, spacing or a final `.0`, that one."""
    usual: dict[str, str] = {}
    # Case alone tells letters and symbols apart, such as `a` and `A`, or `Mb` and `MB`.
    labels = (label for label, _ in classes.most_common() if len(label) > 2 or not label.isalpha())
    return {label: first for label in labels if (first := usual.setdefault(_typed(label), label)) != label}


def train_spellings(where: str, labels: Collection[str], classes: Collection[str]) -> dict[str, str]:
    """For those `labels` of a held-out file that train spells otherwise, the class that they mean."""
    in_train, in_file = defaultdict(list), defaultdict(set)
    for name in classes:
        in_train[meaning(name)].append(name)
    for label in labels:
        in_file[meaning(label)].add(_typed(label))
    spellings = {}
    for label in (label for label in labels if label not in classes):
        alike = in_train[meaning(label)]
        # A file that holds both 01 and 1 means two classes by them.
        matches = [name for name in alike if _typed(name) == _typed(label)]
        matches = matches or (alike if len(in_file[meaning(label)]) == 1 else [])
        if len(matches) > 1:
            raise UserError(f"{where}: the label {label!r} could be train's {_some(matches)}; spell it as train does")
        if matches:
            spellings[label] = matches[0]
    if not spellings and not any(label in classes for label in labels):
        raise UserError(
            f"{where} shares no class with train: it has {_some(labels)}, and train has {_some(classes)}. "
            "Give it train's labels, or leave it out to have that split carved from train"
        )
    return spellings


def check_known(where: str, labels: Counter[str], classes: Collection[str]) -> None:
    """Refuse a held-out file that seems to code its classes otherwise than train does."""
    unknown = Counter({label: rows for label, rows in labels.items() if label not in classes})
    if unknown.total() > 1 and unknown.total() >= _ABOUT_HALF * labels.total():  # One row shows no coding.
        raise UserError(
            f"{where}: {unknown.total():,} of its {labels.total():,} rows are of classes that train lacks: it has "
            f"{_some(unknown)}, and train has {_some(classes)}. Give it train's labels. {_INSIST}"
        )


def meaning(label: str) -> str:
    """What a label's spellings share: `1`, `01`, `1.0` and `True`, or `Not spam` and `not_spam`."""
    with suppress(ValueError):
        if len(label) < 16 and (number := canonical_number(label)):  # A float would round longer codes.
            return number
    return re.sub(r"(?<=[^\W\d])[-_](?=[^\W\d])", "", _typed(label))


def _typed(label: str) -> str:
    return fold(unicodedata.normalize("NFKC", label)).removesuffix(".0").rstrip(".")


def _some(labels: Collection[str]) -> str:
    return ", ".join(repr(label[:40]) for label in sorted(labels)[:5]) + ", ..." * (len(labels) > 5)
