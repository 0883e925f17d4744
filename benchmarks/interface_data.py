"""The files of the default benchmark. No default or shipped setting was chosen on these tasks."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.interface_peers import E5, T5
from benchmarks.workspace import pairs

_SUBJECT = re.compile(r"\b(man|men|woman|women|boy|girl|child|children|people|dog)\b")
_GERMAN_SUBJECT = re.compile(r"\b(mann|männer|frau|frauen|junge|mädchen|kind|kinder|leute|hund)\b")
_SMALL_TEST_ROWS, _TEST_ROWS = 100, 1000


@dataclass(frozen=True)
class Task:
    columns: list[str]
    """The last is the answer."""
    rows: Sequence[Sequence[Any]]
    """The first are for training, and the last for testing."""
    flags: list[str]
    """For `textmill add`."""
    peers: dict[str, str]
    """Each kind of model, and its peer's name in `interface_peers`."""
    many: int
    """The lines of a large file to predict."""
    sizes: tuple[int, int]
    """The rows of the small and of the large training file."""
    epochs: int | str = "auto"

    def write(self, folder: Path, small: bool) -> None:
        train = self.rows[: self.sizes[0 if small else 1]]
        test = self.rows[-(_SMALL_TEST_ROWS if small else min(_TEST_ROWS, self.many)) :]
        folder.mkdir(parents=True)
        for name, rows in ("train", train), ("test", test):
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([self.columns, *rows])

    def lines(self) -> list[str]:
        return [",".join(map(str, row[:-1])) for row in self.rows[-self.many :]]


def _captions() -> list[tuple[str, str]]:
    """Multi30k, as English and German."""
    return [row for split in ("train", "test") for row in zip(*pairs("multi30k", split), strict=True)]


def _pairs() -> Task:
    """From German to English."""
    rows, peers = [row[::-1] for row in _captions()], dict.fromkeys(["transformer", "gru"], "CTranslate2")
    return Task(["de", "en"], rows, ["--from=de", "--to=en"], peers, 1000, (500, 10_000), epochs=3)


def _few_pairs() -> Task:
    """From English to German, which a small T5 knows already."""
    flags = ["--from=en", "--to=de", f"--pretrained={T5}"]
    return Task(["en", "de"], _captions(), flags, {"seq2seq": "transformers"}, 200, (200, 1000), epochs=1)


def _text() -> Task:
    """Whom a German caption is about, going by its English one."""
    rows = [(german, [*_SUBJECT.findall(english.lower()), "other"][0]) for english, german in _captions()]
    peers = dict.fromkeys(["ngram", "textcnn", "char-mlp"], "fastText")
    return Task(["text", "label"], rows, ["--text=text", "--label=label"], peers, 20_000, (500, 29_000))


def _english() -> Task:
    """Whom an English caption is about, going by its German one."""
    rows = [(english, [*_GERMAN_SUBJECT.findall(german.lower()), "other"][0]) for english, german in _captions()]
    flags = ["--text=text", "--label=label", f"--pretrained={E5}"]
    return Task(["text", "label"], rows, flags, {"encoder": "sentence-transformers"}, 2000, (500, 3000))


def _numbers() -> Task:
    """Generated rows of 64 numbers."""
    from sklearn.datasets import make_classification

    points, classes = make_classification(50_000 + _TEST_ROWS, 64, n_informative=12, n_classes=4, random_state=0)
    rows = [[*point, label] for point, label in zip(points.round(3).tolist(), classes.tolist(), strict=True)]
    features = [f"x{index}" for index in range(64)]
    peers = {"perceptron": "LogisticRegression", "mlp": "MLPClassifier", "conv2d": "MLPClassifier"}
    flags = [f"--features={','.join(features)}", "--label=label"]
    return Task([*features, "label"], rows, flags, peers, 20_000, (500, 50_000))


TASKS = {"pairs": _pairs, "few-pairs": _few_pairs, "text": _text, "english": _english, "numbers": _numbers}
