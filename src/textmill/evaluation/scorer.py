"""What each task's scoring offers to the evaluate stage and to `textmill compare`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from textmill.evaluation.bootstrap import Score
from textmill.evaluation.findings import Findings
from textmill.runtime.bundle import Bundle
from textmill.sources.rows import Block


class Subject(NamedTuple):
    """What is scored."""

    bundle: Bundle
    tokens: Path
    """The folder of the tokenized splits."""
    summary: dict[str, Any]
    """What fetch found in each split."""
    split: str


def on_labels_of(reference: dict[str, Any], evaluation: dict[str, Any]) -> dict[str, Any]:
    """`evaluation`, such that its `Scorer.statistics` have the columns of those of `reference`."""
    return evaluation | {"labels": reference.get("labels")}


class Scorer(ABC):
    headline: ClassVar[dict[str, str]]
    """The metrics of a leaderboard, with their titles. The first ranks the runs."""
    scale: ClassVar[int] = 1
    """A leaderboard multiplies them by this."""
    one_right_answer: ClassVar[bool]
    is_share: ClassVar[bool] = False
    """Whether the first metric is the share of rows that are right."""
    block_rows: int

    @abstractmethod
    def __init__(self, predictor: Any, subject: Subject) -> None: ...

    @abstractmethod
    def predict(self, texts: list[str]) -> Any:
        """The model's raw answers. Only this is timed."""

    @abstractmethod
    def add(self, block: Block, answers: Any, /) -> list[str]:
        """Take in a block's answers, and return them as texts."""

    @abstractmethod
    def scores(self, answers: Any, /) -> list[float]:
        """How sure the model is of each answer: a label's probability, or a translation's score."""

    @abstractmethod
    def finish(self, seen: np.ndarray, found: Findings) -> None:
        """`seen` marks the rows whose input is in train."""

    @staticmethod
    @abstractmethod
    def statistics(rows: Iterator[list[str]], evaluation: dict[str, Any]) -> tuple[np.ndarray, Score]:
        """For each input, expected and predicted text, the figures whose sums give the first `headline` metric."""
