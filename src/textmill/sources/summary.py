"""What fetch understood, in words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any


def describe_summary(name: str, summary: dict[str, Any]) -> str:
    return "\n  ".join(_lines(name, summary["splits"]))


def _lines(name: str, splits: dict[str, Any]) -> Iterator[str]:
    sizes = (f"{split} {facts['rows']:,}{' (carved from train)' * facts['carved']}" for split, facts in splits.items())
    yield f"{name}: {_rows(sum(facts['rows'] for facts in splits.values()))}: {', '.join(sizes)}"
    for split, facts in splits.items():
        held = [f"{facts['groups']:,} group{'s' * (facts['groups'] != 1)}"] if "groups" in facts else []
        if held := held + (["from {} to {}".format(*facts["period"])] if "period" in facts else []):
            yield f"{split}: {', '.join(held)}"
        for reason, count in facts["skipped"].items():
            yield f"{split}: {_rows(count)} skipped for having {reason}"
        for fault, count in facts["repaired"].items():
            yield f"{split}: {_rows(count)} mended for having {fault}"
        if joined := facts.get("joined"):
            pairs = some(f"{quoted(label)} as {quoted(usual)}" for label, usual in joined.items())
            yield f"{split}: read {pairs}; --as-classes keeps them apart"
        if not facts["rows"]:
            yield f"warning: too few different rows to carve a {split} split; add rows, or give it a file"
    yield from (f"warning: {warning}" for warning in split_warnings(splits))
    if "classes" in splits["train"]:
        yield from _classes(splits)


def split_warnings(splits: dict[str, Any]) -> list[str]:
    """About groups and dates."""
    return [f"{split}: {warning}" for split, facts in splits.items() for warning in facts.get("warnings", ())]


def _classes(splits: dict[str, Any]) -> Iterator[str]:
    classes: Counter[str] = sum((Counter(facts["classes"]) for facts in splits.values()), Counter())
    of_sets = "rows_with_no_label" in splits["train"]
    one, many = ("label", "labels") if of_sets else ("class", "classes")
    yield f"{len(classes):,} {one if len(classes) == 1 else many}: " + some(
        [f"{quoted(label)} {count:,}" for label, count in classes.most_common()]
    )
    if bare := sum(facts.get("rows_with_no_label", 0) for facts in splits.values()):
        yield f"{_rows(bare)} with no label, read as: none applies. Delete any that are not labelled yet"
    if len(classes) == 1 and not bare:
        yield f"warning: with one {one} there is nothing to learn; is this the column of labels?"
    warnings = {
        f"{many} with one row": [label for label, count in classes.items() if count == 1],
        f"{many} that train lacks": [label for label in classes if label not in splits["train"]["classes"]],
    }
    for warning, labels in warnings.items():
        if labels:
            yield f"warning: {warning}: {some(map(quoted, labels))}"


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def quoted(label: str) -> str:
    """With control characters escaped, so that a label cannot steer the terminal."""
    return repr(label[:40])


def some(items: Iterable[str], shown: int = 8) -> str:
    every = list(items)
    return ", ".join(every[:shown]) + (f" and {len(every) - shown:,} more" if len(every) > shown else "")
