"""The files of the default benchmark. No default or shipped setting was chosen on these tasks."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.workspace import pairs

_SUBJECT = re.compile(r"\b(man|men|woman|women|boy|girl|child|children|people|dog)\b")
_SMALL_ROWS, _SMALL_TEST_ROWS, _TEST_ROWS = 500, 100, 1000


@dataclass(frozen=True)
class Task:
    columns: list[str]
    """The last is the answer."""
    rows: Sequence[Sequence[Any]]
    """The last thousand are for testing."""
    flags: list[str]
    """For `textmill add`."""
    peers: dict[str, str]
    """Each kind of model, and its peer's name in `interface_peers`."""
    many: int
    """The lines of a large file to predict."""

    def write(self, folder: Path, small: bool) -> None:
        train, test = self.rows[:-_TEST_ROWS], self.rows[-_TEST_ROWS:]
        folder.mkdir(parents=True)
        for name, rows, few in ("train", train, _SMALL_ROWS), ("test", test, _SMALL_TEST_ROWS):
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([self.columns, *(rows[:few] if small else rows)])

    def lines(self) -> list[str]:
        return [",".join(map(str, row[:-1])) for row in self.rows[-self.many :]]


def _pairs() -> Task:
    """Multi30k from German to English."""
    rows = [row for split in ("train", "test") for row in zip(*pairs("multi30k", split)[::-1], strict=True)]
    return Task(
        ["de", "en"], rows, ["--from=de", "--to=en"], dict.fromkeys(["transformer", "gru"], "CTranslate2"), 1000
    )


def _text() -> Task:
    """Whom a German caption is about, going by its English one."""
    rows = [(german, [*_SUBJECT.findall(english.lower()), "other"][0]) for german, english in _pairs().rows]
    peers = dict.fromkeys(["ngram", "textcnn", "char-mlp"], "fastText")
    return Task(["text", "label"], rows, ["--text=text", "--label=label"], peers, 20_000)


def _numbers() -> Task:
    """Generated rows of 64 numbers."""
    from sklearn.datasets import make_classification

    points, classes = make_classification(50_000 + _TEST_ROWS, 64, n_informative=12, n_classes=4, random_state=0)
    rows = [[*point, label] for point, label in zip(points.round(3).tolist(), classes.tolist(), strict=True)]
    features = [f"x{index}" for index in range(64)]
    peers = {"perceptron": "LogisticRegression", "mlp": "MLPClassifier", "conv2d": "MLPClassifier"}
    return Task([*features, "label"], rows, [f"--features={','.join(features)}", "--label=label"], peers, 20_000)


TASKS = {"pairs": _pairs, "text": _text, "numbers": _numbers}
