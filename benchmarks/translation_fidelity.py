"""Whether a translator keeps sentences, meaning and spans: on Multi30k, or with --messages on a CSV of messages."""

import argparse
import csv
import re
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import textmill
from benchmarks.workspace import pairs
from textmill.evaluation.bleu import Metric, MosesBleu, plain_bleu

Predict = Callable[[list[str]], list[str]]
_COUNTED = re.compile(r"%[\d.*]*l*z?[a-zA-Z]|\d+|\b\w+_\w+")
_NAMES = (
    "{name}",
    "%s",
    "https://example.org/a_1",
    "%(user)s",
    "user_42",
    "ada@example.org",
    "{{who}}",
    "--all",
    "Łukasz",
)
_SWAPS = {
    "numbers": (r"\b(?:[Tt]wo|[Tt]hree|[Ff]our)\b", r"\b(?:[Zz]wei|[Dd]rei|[Vv]ier)\b", ("347", "58", "4096", "12.50")),
    "subjects": (r"^A (?:man|woman|boy|girl)\b(?!')", r"^Eine? (?:Mann|Frau|Junge|Mädchen)\b", _NAMES),
    "objects": (
        r"(?<= )(?:a|the) (?:dog|ball|book|table|guitar|building|street|beach|camera|bench|wall)\b(?!')",
        r"(?<= )(?:ein\w*|d[eia]\w) (?:Hund|Ball|Buch|Tisch|Gitarre|Gebäude|Straße|Strand|Kamera|Bank|Wand)\b",
        _NAMES,
    ),
    "tags": (r"\b(?:dog|woman|street|water|table)\b", r"\b(?:Hund|Frau|Straße|Wasser|Tisch)\b", (r"<b>\g<0></b>",)),
}
"""Words of a source and its reference to replace by a span. BLEU then shows whether the span is well placed."""


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", default="multi30k-transformer", help="a run, or a model's folder")
    parser.add_argument("--split", default="valid")
    parser.add_argument("--messages", type=Path, help="a CSV with a header, a source and a target")
    options = parser.parse_args(argv)
    predict = textmill.load(options.run, device="cpu").predict
    if options.messages:
        with options.messages.open(encoding="utf-8", newline="") as file:
            sources, references = map(list, zip(*list(csv.reader(file))[1:], strict=True))
        return messages(predict, sources, references)
    english, german = pairs("multi30k", options.split)
    return styles(predict, english, german) | spans(predict, english, german)


def styles(predict: Predict, english: list[str], german: list[str]) -> dict[str, Any]:
    """Lower-cased BLEU. Only sentences that end in a full stop are joined."""
    metric, plain = MosesBleu("de", by_character=False), predict(english)
    ended = [row for row, text in enumerate(english) if text.endswith(".")]

    def joined(texts: list[str]) -> list[str]:
        return [f"{texts[one]} {texts[other]}" for one, other in zip(ended[::2], ended[1::2], strict=False)]

    return {
        "ordinary": _bleu(metric, plain, german),
        "capitals": _bleu(metric, predict([text.upper() for text in english]), german),
        "title_case": _bleu(metric, predict([text.title() for text in english]), german),
        "apart": _bleu(metric, joined(plain), joined(german)),
        "joined": _bleu(metric, predict(joined(english)), joined(german)),
    }


def spans(predict: Predict, english: list[str], german: list[str]) -> dict[str, Any]:
    figures = {}
    for name, (ours, theirs, swaps) in _SWAPS.items():
        rows = [row for row in zip(english, german, strict=True) if _once(ours, row[0]) and _once(theirs, row[1])]
        sources, references = (
            [re.sub(pattern, swap, row[side]) for row, swap in zip(rows, cycle(swaps))]
            for side, pattern in enumerate((ours, theirs))
        )
        outputs = predict(sources)
        kept = sum(
            all(text.count(part) == 1 for part in swap.split(r"\g<0>")) for text, swap in zip(outputs, cycle(swaps))
        )
        figures[name] = {"rows": len(rows), "kept": kept, "bleu": _bleu(plain_bleu(False), outputs, references)}
    return figures


def messages(predict: Predict, sources: list[str], references: list[str]) -> dict[str, Any]:
    """Among the messages whose reference keeps every placeholder, number and identifier, those whose output does."""
    outputs = predict(sources)
    counted = [list(map(_counted, row)) for row in zip(sources, references, outputs, strict=True)]
    kept = [source <= output for source, reference, output in counted if source and source <= reference]
    exact = [source == output for source, reference, output in counted if source and source <= reference]
    return {
        "rows": len(kept),
        "kept": sum(kept),
        "exactly": sum(exact),
        "bleu": _bleu(plain_bleu(False), outputs, references),
    }


def _counted(text: str) -> Counter[str]:
    return Counter(_COUNTED.findall(re.sub(r"%\d+\$", "%", text)))


def _once(pattern: str, text: str) -> bool:
    return len(re.findall(pattern, text)) == 1


def _bleu(metric: Metric, outputs: list[str], references: list[str]) -> float:
    return round(metric.score(metric.statistics(outputs, references).sum(0)), 2)
