from types import SimpleNamespace

import numpy as np
import pytest

from textmill.evaluation.tuning.trials import TRIALS
from textmill.runtime.codecs.labels import Labels, LabelSets
from textmill.runtime.codecs.ragged import Examples


@pytest.mark.parametrize(
    ("task", "evaluate", "score"),
    [
        ("classification", {}, 0.5),
        ("classification", {"threshold": 0.2}, 1),
        ("classification", {"threshold": 0.8, "positive": "a", "precision": 0}, 1),
        ("multilabel", {}, 1 / 3),
        ("multilabel", {"threshold": 0.8}, 0.5),
        ("multilabel", {"threshold": {"a": 0.8, "b": 0.2}}, 1),
    ],
)
def test_a_trial_is_scored_at_the_runs_threshold(task, evaluate, score):
    targets = (LabelSets if task == "multilabel" else Labels)(["a", "b"])
    table, ids = np.array([[0.9, 0.1], [0.7, 0.3]]), targets.encode(["a", "b"])
    codec = SimpleNamespace(targets=targets)
    model = SimpleNamespace(codec=codec, thresholds=np.full(2, 0.5), probabilities=lambda inputs: table)
    trials = TRIALS[task](None, {"evaluate": evaluate}, SimpleNamespace(valid=Examples(ids, ids)), None, {}, 1, [])
    scored = trials.judge(model, SimpleNamespace(class_weights="none"), "valid", np.arange(2))
    assert trials.score(scored.statistics.sum(0)) == pytest.approx(score)
