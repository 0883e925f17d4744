"""Seeded sets on which a linear classifier is easily beaten, made from the public ones.

They are of three kinds: very short texts, ordered classes such as star ratings, and one positive row in fifty.
"""

import csv
import json
import random
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.classification_sets import SETS, Splits, fetch_splits
from textmill.errors import UserError

Rows = list[tuple[str, str]]
Recipe = Callable[[Rows, random.Random], Rows]
_MOODS = [
    "anger disgust",
    "annoyance disapproval disappointment",
    "neutral",
    "approval optimism caring",
    "admiration joy love excitement",
]
"""GoEmotions' labels on a scale of five."""
_MOST_TRAIN, _MOST_TEST = 8000, 10_000


def first_words(count: int, rows: Rows, rng: random.Random) -> Rows:
    return [(" ".join(text.split()[:count]), label) for text, label in rows]


def last_words(count: int, rows: Rows, rng: random.Random) -> Rows:
    return [(" ".join(text.split()[-count:]), label) for text, label in rows]


def shortest(characters: int, rows: Rows, rng: random.Random) -> Rows:
    return [(text, label) for text, label in rows if len(text) <= characters]


def stars(parts: int, rows: Rows, rng: random.Random) -> Rows:
    """Reviews of `parts` sentences, with one star, and one more for each positive sentence. None is used twice."""
    bad, good = ([text for text, label in rows if label == name] for name in sorted({label for _, label in rows}))
    reviews = []
    while min(len(bad), len(good)) >= parts:
        positive = rng.randint(0, parts)
        sentences = [(good if place < positive else bad).pop() for place in range(parts)]
        reviews.append((" ".join(rng.sample(sentences, parts)), str(1 + positive)))
    return reviews


def moods(steps: str, rows: Rows, rng: random.Random) -> Rows:
    """`steps` gives the class of each of the five moods."""
    classes = {name: step for step, names in zip(steps, _MOODS, strict=True) for name in names.split()}
    return [(text, classes[label]) for text, label in rows if label in classes]


def rare(wanted: str, rows: Rows, rng: random.Random) -> Rows:
    """One row in fifty has a label that holds `wanted`."""
    yes, no = ([text for text, label in rows if (wanted in label) == side] for side in (True, False))
    count = min(len(yes), len(no) // 49)
    return [(text, "yes") for text in yes[:count]] + [(text, "no") for text in no[: 49 * count]]


HARD: dict[str, dict[str, tuple[str, Recipe]]] = {
    "short": {
        "trec-3-words": ("trec", partial(first_words, 3)),
        "mr-5-words": ("mr", partial(last_words, 5)),
        "banking77-4-words": ("banking77", partial(last_words, 4)),
        "sst2-short": ("sst2", partial(shortest, 70)),
        "goemotions-short": ("goemotions", partial(shortest, 35)),
        "nsmc-short": ("nsmc", partial(shortest, 10)),
        "multi30k-language": ("multi30k", partial(shortest, 7)),
    },
    "ordered": {
        "mr-3-stars": ("mr", partial(stars, 2)),
        "sst2-5-stars": ("sst2", partial(stars, 4)),
        "nsmc-5-stars": ("nsmc", partial(stars, 4)),
        "goemotions-3-moods": ("goemotions", partial(moods, "11233")),
        "goemotions-5-moods": ("goemotions", partial(moods, "12345")),
    },
    "rare": {
        "sms-spam": ("sms_spam", partial(rare, "spam")),
        "trec-entity": ("trec", partial(rare, "ENTY")),
        "banking77-pending": ("banking77", partial(rare, "pending")),
        "goemotions-anger": ("goemotions", partial(rare, "anger")),
        "goemotions-sadness": ("goemotions", partial(rare, "sadness")),
        "mr-positive": ("mr", partial(rare, "pos")),
        "nsmc-negative": ("nsmc", partial(rare, "0")),
    },
}


def hard_set(data: Path, kind: str, name: str, seed: int, development: bool) -> Splits:
    """A quarter of the source is for testing. For `development`, a quarter of the rest takes its place."""
    source, recipe = HARD[kind][name]
    rng, rows = random.Random(seed), _source(data, source)
    test, rest = rows[::4], [row for place, row in enumerate(rows) if place % 4]
    rng.shuffle(rest)
    if development:
        test, rest = rest[: len(rest) // 4], rest[len(rest) // 4 :]
    train, test = (recipe(rng.sample(part, len(part)), rng) for part in (rest, test))
    train, test = (rng.sample(part, min(len(part), most)) for part, most in ((train, _MOST_TRAIN), (test, _MOST_TEST)))
    with TemporaryDirectory() as scratch:  # The fetch stage's code carves the validation rows.
        Path(scratch, "rows.jsonl").write_text("\n".join(json.dumps({"text": t, "label": c}) for t, c in train))
        entry = {"folder": scratch, "train": "rows.jsonl", "test": "rows.jsonl", "text": "text", "label": "label"}
        splits = fetch_splits(name, entry)
    return splits | {"test": {"input": [text for text, _ in test], "target": [label for _, label in test]}}


@cache
def _source(data: Path, name: str) -> Rows:
    """The different texts of a set's training file, in a fixed random order."""
    try:
        rows = list({" ".join(text.split()): label for text, label in _read(data / name, name) if text.strip()}.items())
    except FileNotFoundError as error:
        raise UserError(f"{error.filename} is missing; see docs/classifiers.md") from None
    return random.Random(0).sample(rows, len(rows))


def _read(folder: Path, name: str) -> Iterator[tuple[str, str]]:
    if name == "goemotions":  # Only the rows with one label.
        labels = (folder / "labels.txt").read_text().split()
        for line in (folder / "train.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n"):
            text, numbers, _ = line.split("\t")
            if numbers.isdigit():
                yield text, labels[int(numbers)]
        return
    if name == "multi30k":  # Each word, with its language.
        for line in (folder / "train.jsonl").read_text(encoding="utf-8").rstrip("\n").split("\n"):
            for language, text in json.loads(line).items():
                yield from ((word, language) for word in re.findall(r"\w+", text.lower()))
        return
    entry = SETS.get(name, {"train": "spam.csv", "text": "v2", "label": "v1"})
    with (folder / entry["train"]).open(encoding="utf-8" if name in SETS else "latin-1", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if name == "nsmc" else csv.DictReader(file)
        yield from ((row[entry["text"]], row[entry["label"]]) for row in rows)
