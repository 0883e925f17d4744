"""Which labels are likeliest wrong, going by models that did not learn them."""

from collections.abc import Iterator

import numpy as np

from textmill.evaluation.refit import Pool
from textmill.runtime.labelling import Labeller
from textmill.sources.rows import BLOCK_ROWS, Block

_MOST_PROBABILITIES = 10_000_000
_PRIOR_ROWS = 5
"""A class's usual probability counts this many average rows too, so that a few wrong rows cannot make it."""


class Suspects:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._predicted = np.full(len(pool), "", object)
        self._scores, self._belief = np.zeros(len(pool)), np.zeros(len(pool))

    def judge(self, predictor: Labeller, rows: np.ndarray) -> list[str]:
        """Take in the model's view of these rows, and return its answers."""
        for part in np.array_split(rows, 1 + len(rows) * len(predictor.labels) // _MOST_PROBABILITIES):
            table = predictor.probabilities(self._pool.cells("input", part))
            self._predicted[part], self._scores[part] = predictor.best(table)
            self._belief[part] = predictor.belief(table, self._pool.cells("target", part))
        return list(self._predicted[rows])

    def disputed(self) -> int:
        """How many rows the models would label otherwise."""
        return int(np.sum(self._predicted != np.array(self._pool.columns["target"], object)))

    def ranked(self) -> Iterator[tuple[Block, list[str], list[float]]]:
        """Rows with their answers and scores, the likeliest wrong first.

        A label's probability is set against what is usual in its class, or a hard or rare class would fill the top.
        """
        classes, belief = self._pool.ties.classes, self._belief
        usual = (np.bincount(classes, belief) + _PRIOR_ROWS * belief.mean()) / (np.bincount(classes) + _PRIOR_ROWS)
        order = np.argsort(belief / np.maximum(usual[classes], 1e-30), kind="stable")
        for rows in np.array_split(order, 1 + len(order) // BLOCK_ROWS):
            block = {name: self._pool.cells(name, rows) for name in self._pool.columns}
            yield block, list(self._predicted[rows]), self._scores[rows].tolist()
