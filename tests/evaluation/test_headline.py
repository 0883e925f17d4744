import pytest

from textmill.evaluation.report import headline

SCORES = {"examples": 200, "accuracy": 0.9, "macro_f1": 0.8, "majority_accuracy": 0.5}


@pytest.mark.parametrize(
    ("metrics", "ending"),
    [
        ({"seen_in_train": 0, "accuracy_unseen": 0.9}, "Majority baseline 50.00%"),
        ({"seen_in_train": 50, "accuracy_unseen": 0.0}, "; 25.00% seen in train, Accuracy on the rest 0.00%"),
        ({"seen_in_train": 200}, "; 100.00% seen in train"),
    ],
)
def test_the_score_line_says_how_much_was_seen(metrics, ending):
    assert headline({"metrics": SCORES | metrics, "intervals": {}}).endswith(ending)
