"""Scoring a classifier that gives each row a set of labels, a block of rows at a time."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from textmill.evaluation.bootstrap import Score, middle, resample, wilson
from textmill.evaluation.canvas import drawable
from textmill.evaluation.f1 import f1_statistics, macro_f1, micro_f1
from textmill.evaluation.findings import WORST_SHOWN, Findings, Table, listed
from textmill.evaluation.overlap import counted
from textmill.evaluation.precision import describe_precision
from textmill.evaluation.scorer import Scorer, Subject
from textmill.evaluation.sureness import MOST_SCORES, describe_calibration, describe_curves
from textmill.runtime.codecs.labels import UNSURE, LabelSets, split_labels
from textmill.runtime.label_sets import LabelSetPredictor
from textmill.runtime.thresholds import set_probability
from textmill.sources.rows import Block

_FEW_ROWS = 5
_NONE = "(none)"


class LabelSetScorer(Scorer):
    headline: ClassVar[dict[str, str]] = {"macro_f1": "macro-F1 %", "micro_f1": "micro-F1 %"}
    scale, one_right_answer = 100, True

    def __init__(self, predictor: LabelSetPredictor, subject: Subject) -> None:
        self._predictor, self._split = predictor, subject.split
        self._train, scored = subject.summary["train"], subject.summary[subject.split]
        self._new = sorted(set(scored["classes"]) - set(predictor.labels))
        self._sets = LabelSets([*predictor.labels, *self._new])
        self._share = min(1.0, MOST_SCORES / (scored["rows"] * len(predictor.labels)))
        self._random = np.random.default_rng(0)
        self._pairs: list[tuple[str, str]] = []
        """Each row's expected and chosen set."""
        self._blocks: list[tuple[np.ndarray, ...]] = []
        self._worst: list[tuple[str, str, str, float]] = []
        self.block_rows = math.ceil(MOST_SCORES / len(predictor.labels))

    def predict(self, texts: list[str]) -> np.ndarray:
        return self._predictor.probabilities(texts)

    def scores(self, table: np.ndarray) -> list[float]:
        return set_probability(table, self._predictor.decide(table)).tolist()

    def add(self, block: Block, table: np.ndarray) -> list[str]:
        chosen, scores = self._predictor.best(table)
        truth, kept = self._predictor.sets.table(block["target"]), self._random.random(len(table)) < self._share
        losses = -np.log(np.where(truth, table, 1 - table)).sum(1)
        self._pairs += zip(block["target"], chosen, strict=True)
        self._blocks.append((scores, losses, table[kept], truth[kept]))
        rows = zip(block["input"], block["target"], chosen, scores.tolist(), strict=True)
        wrong = [
            (text, wanted or _NONE, given or _NONE, score) for text, wanted, given, score in rows if wanted != given
        ]
        self._worst = heapq.nlargest(WORST_SHOWN, self._worst + wrong, key=lambda error: error[3])
        return [UNSURE if score < self._predictor.cutoff else one for one, score in zip(chosen, scores, strict=True)]

    def finish(self, seen: np.ndarray, found: Findings) -> None:
        confidence, losses, scores, truth = map(np.concatenate, zip(*self._blocks, strict=True))
        right = np.array([wanted == given for wanted, given in self._pairs])
        found.details["labels"] = self._sets.names
        self._describe_f1(seen, found)
        found.metrics |= {"exact_match": float(right.mean()), "loss": float(losses.mean())}
        found.intervals["exact_match"] = wilson(int(right.sum()), len(right))
        if self._predictor.settings.precision:
            answered = confidence >= self._predictor.cutoff
            describe_precision(self._predictor, self._split, confidence, right, answered, found)
            withheld = (self._pairs[row][1] for row in np.flatnonzero(~answered))
            found.details["abstention"]["withheld_sets"] = "\t".join(withheld)
        names = drawable(self._predictor.labels)
        columns = ((name, scores[:, at], truth[:, at]) for at, name in enumerate(names))
        describe_curves(columns, self._split, self._share < 1, found)
        describe_calibration(confidence, right, found)
        header = "Input", "Expected", "Predicted", "Probability"
        found.tables += [Table("The surest mistakes", header, [*self._worst]), self._swaps()]
        if self._new:
            where = f"{counted(len(self._new), 'label')} only in {self._split}, not in train"
            found.warnings.append(f"{where}, and so never given: {listed(self._new)}.")
        if rare := [name for name, count in self._train["classes"].items() if count < _FEW_ROWS]:
            found.warnings.append(
                f"{counted(len(rare), 'label')} with under {_FEW_ROWS} training rows: {listed(rare)}. "
                "In macro-F1, such a label counts as much as any other."
            )

    @staticmethod
    def statistics(rows: Iterator[list[str]], evaluation: dict[str, Any]) -> tuple[np.ndarray, Score]:
        """`evaluation` names the `labels`. Any others, which only a model of other data gives, count as one."""
        withheld = iter(evaluation.get("abstention", {}).get("withheld_sets", "").split("\t"))
        pairs = [(wanted, next(withheld, "") if given == UNSURE else given) for _, wanted, given in rows]
        sets, tables = LabelSets(evaluation["labels"]), []
        for written in zip(*pairs, strict=True):
            others = [not sets.ids.keys() >= set(split_labels(one)) for one in written]
            tables.append(np.column_stack([sets.table(written), others]))
        return f1_statistics(*tables), macro_f1

    def _describe_f1(self, seen: np.ndarray, found: Findings) -> None:
        """On sparse tables of the different pairs of sets, because there may be thousands of labels."""
        from scipy.sparse import csr_array, hstack

        ids: dict[tuple[str, str], int] = {}
        pair_of_row = np.array([ids.setdefault(pair, len(ids)) for pair in self._pairs])
        truth, chosen = (
            csr_array((np.ones(len(rows.values)), rows.values, rows.offsets), (len(rows), len(self._sets)))
            for rows in map(self._sets.encode, zip(*ids, strict=True))
        )
        table, counts = hstack([truth.multiply(chosen), truth + chosen]).T.tocsr(), np.bincount(pair_of_row)
        drawn = np.array([(macro_f1(sums), micro_f1(sums)) for sums in map(table.dot, resample(counts))])
        for name, score, values in zip(self.headline, (macro_f1, micro_f1), drawn.T, strict=True):
            found.metrics[name], (low, high) = score(table @ counts), middle(values.tolist())
            # With every row right, or every row wrong, resampling shows no doubt, though there is some.
            found.intervals[name] = (low, high) if low < high else wilson(round(low * len(seen)), len(seen))
        if not seen.all():
            found.metrics["macro_f1_unseen"] = macro_f1(table @ np.bincount(pair_of_row, ~seen))
        hits, rows, given = (table @ counts)[: len(self._sets)], counts @ truth, counts @ chosen
        self._describe_labels(hits, rows.astype(int), given, found)
        commonest = max(self._train["classes"], key=self._train["classes"].__getitem__)
        if found.metrics["micro_f1"] <= 2 * rows[self._sets.ids[commonest]] / (rows.sum() + len(seen)):
            found.warnings.append(f"The model does no better than always answering {listed([commonest])}.")

    def _describe_labels(self, hits: np.ndarray, rows: np.ndarray, given: np.ndarray, found: Findings) -> None:
        figures = {
            "precision": hits / np.maximum(given, 1),
            "recall": hits / np.maximum(rows, 1),
            "f1": 2 * hits / np.maximum(rows + given, 1),
            "rows": rows,
            "threshold": np.append(self._predictor.thresholds, np.ones(len(self._new))),
        }
        lines = list(zip(self._sets.names, *(np.round(one, 6).tolist() for one in figures.values()), strict=True))
        found.details["classes"] = {name: dict(zip(figures, values, strict=True)) for name, *values in lines}
        lines.sort(key=lambda line: (line[4] == 0, line[3]))
        header = "Label", "Precision", "Recall", "F1", "Rows", "Threshold"
        found.tables.append(Table("Labels, weakest first", header, lines))

    def _swaps(self) -> Table:
        swaps: Counter[tuple[str, str]] = Counter()
        for pair, rows in Counter(self._pairs).items():
            wanted, given = (set(split_labels(one)) for one in pair)
            if wanted != given:
                missed, extra = (sorted(some)[:10] or [_NONE] for some in (wanted - given, given - wanted))
                swaps.update({(one, other): rows for one in missed for other in extra})
        lines = [(*pair, rows) for pair, rows in swaps.most_common(15)]
        return Table("The commonest mistakes", ("Missed", "Given wrongly", "Rows"), [*lines])
