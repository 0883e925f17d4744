"""The peers' scores on one hard set. It runs in the peers' environment, and prints JSON."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_union

from benchmarks.classification_peers import PEERS, Rows, accuracy, candidates


def logistic(train: Rows, test: Rows, features: Any, weights: list[str | None]) -> Iterator[tuple[Any, Any]]:
    """For each setting, the fitted regression and the test rows' features."""
    known, new = features.fit_transform(train["input"]), features.transform(test["input"])
    for c in 1, 10:
        for weight in weights:
            yield LogisticRegression(C=c, class_weight=weight, solver="newton-cg").fit(known, train["target"]), new


def scores(train: Rows, test: Rows, ranking: bool) -> dict[str, float]:
    """Each peer's best over its settings: accuracy, or for `ranking` the average precision of the class `yes`."""
    tries = candidates(train)
    lengths = tuple(tries["LinearSVC"][0]["characters"])
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=lengths, sublinear_tf=True)
    if ranking:
        fits, positive = logistic(train, test, characters, [None, "balanced"]), np.array(test["target"]) == "yes"
        return {"logistic": max(average_precision_score(positive, fit.decision_function(new)) for fit, new in fits)}
    both = make_union(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), characters)
    found = {"logistic": max(fit.score(new, test["target"]) for fit, new in logistic(train, test, both, [None]))}
    return found | {name: max(accuracy(PEERS[name](train, 1, **one), test) for one in tries[name]) for name in PEERS}


if __name__ == "__main__":
    print(json.dumps(scores(**json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))))
