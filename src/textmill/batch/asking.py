"""What `textmill predict` asks of a predictor for each block of its input."""

import sys
import warnings
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from textmill.runtime.abstaining import UnreachedPrecision
from textmill.runtime.label_sets import LabelReason
from textmill.runtime.predictor import Explanation, Prediction, Predictor

_EXPLAINED_AT_ONCE = 64


class Asker:
    def __init__(self, predictor: Predictor, top: int, explain: bool) -> None:
        self.predictor, self.top, self.explain = predictor, top, explain
        (predictor.explain if explain else predictor.rank)([], top)  # Any refusal comes before the input is read.
        if predictor.shortfall:
            print(f"warning: {predictor.shortfall}", file=sys.stderr)
            warnings.simplefilter("ignore", UnreachedPrecision)
        self._progress: Any = None
        if explain:
            from tqdm import tqdm

            self._progress = tqdm(desc="explaining", unit=" rows", delay=2, leave=False, disable=None)

    def ask(self, texts: list[str]) -> Sequence[Prediction]:
        if not self.explain:
            return self.predictor.rank(texts, self.top)
        explained: list[Explanation] = []
        for start in range(0, len(texts), _EXPLAINED_AT_ONCE):
            explained += self.predictor.explain(texts[start : start + _EXPLAINED_AT_ONCE], self.top)
            self._progress.update(len(explained) - start)
        self._progress.clear()  # The answers may go to the same terminal.
        return explained

    def close(self) -> None:
        if self._progress is not None:
            self._progress.close()


def joined_words(explanation: Explanation) -> str:
    """For one cell. No word holds a space. Those of a set follow their labels, as in `a: word word; b: word`."""
    groups = groupby(explanation.words, lambda word: f"{word.label}: " if isinstance(word, LabelReason) else "")
    return "; ".join(label + " ".join(word.text for word in words) for label, words in groups)
