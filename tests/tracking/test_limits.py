import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.exceptions import MlflowException

from tests.tracking.servers import until
from tests.training.store_bundles import STORED
from textmill.errors import UserError
from textmill.tracking.limits import Limits, default_limits
from textmill.tracking.pyfunc import Served, _load_pyfunc, _turns


def served(kind, **limits):
    predictor = _load_pyfunc(str(Path(STORED, "format-2", kind))).predictor
    return Served(predictor, Limits(**vars(default_limits(predictor)) | limits))


@pytest.mark.parametrize(
    ("data", "params", "reason"),
    [
        (["a"] * 1001, {}, "1,001 rows, and the limit is 1,000. .* TEXTMILL_MAX_ROWS"),
        ({"text": ["a"] * 1001}, {}, "1,001 rows"),
        (["a" * 200] * 501, {}, "100,200 characters, and the limit is 100,000"),
        (["a" * 10_001], {}, "10,001 characters in one input, and the limit is 10,000"),
        (["a"] * 101, {"top": 100}, "the limit is 100 with these params"),
        (["a"], {"top": 101}, "top must be from 0 to 100"),
        (["a"], {"explain": True}, "only a classifier of text"),
    ],
)
def test_a_translator_refuses_before_it_translates(data, params, reason, monkeypatch):
    model = served("transformer")
    monkeypatch.setattr(model.predictor, "_rank", None)
    with pytest.raises(MlflowException, match=reason):
        model.predict(data, params)


def test_the_operator_sets_the_limits(monkeypatch):
    monkeypatch.setenv("TEXTMILL_MAX_ROWS", "50000")
    assert Limits(1, 2, 3).overridden() == Limits(50_000, 2, 3)
    for value in "0", "-1", "many":
        monkeypatch.setenv("TEXTMILL_MAX_TEXT", value)
        with pytest.raises(UserError, match="TEXTMILL_MAX_TEXT must be a whole number"):
            Limits(1, 2, 3).overridden()


def test_a_batch_in_the_users_own_process_has_no_limit(monkeypatch):
    monkeypatch.setenv("_MLFLOW_IS_IN_SERVING_ENVIRONMENT", "true")  # As `mlflow models predict` does.
    monkeypatch.setenv("TEXTMILL_MAX_ROWS", "1")
    model = _load_pyfunc(str(Path(STORED, "format-2", "ngram")))
    assert len(model.predict(pd.DataFrame({"text": ["good"] * 30_000}))) == 30_000


def test_explanations_are_served_under_lower_limits():
    model, texts = served("ngram"), ["a good day", "so bad"]
    answers = model.predict(texts, {"explain": True})
    assert [answer["text"] for answer in answers] == model.predict(texts)
    assert [[word["text"] for word in answer["words"]] for answer in answers] == [
        [word.text for word in one.words] for one in model.predictor.explain(texts)
    ]
    with pytest.raises(MlflowException, match="the limit is 200 with these params"):
        model.predict(["a"] * 201, {"explain": True})


def test_a_bad_number_is_named_by_its_place_in_the_whole_request():
    model = served("mlp")
    good = [0] * len(model.predictor.codec.schema.inputs)
    with pytest.raises(MlflowException, match="input 1201:"):
        model.predict([good] * 1200 + [["x", *good[1:]]])


def test_a_small_request_goes_between_the_parts_of_a_large_one(monkeypatch):
    model, sizes, begun = served("ngram"), [], threading.Event()

    def predict(texts):
        if not begun.is_set():
            begun.set()
            (worker,) = model._workers.values()
            until(worker._work_queue.qsize)
        sizes.append(len(texts))
        return texts

    monkeypatch.setattr(model.predictor, "predict", predict)
    large = list(map(str, range(10_000)))
    with ThreadPoolExecutor(1) as client:
        answer = client.submit(model.predict, large)
        begun.wait()
        assert model.predict(["small"]) == ["small"]
        assert answer.result() == large
    assert sizes == [500, 1, *[500] * 19]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=30)), st.integers(1, 50))
def test_turns_keep_every_text_in_order_and_stay_small(texts, cost):
    turns = list(_turns(texts, Limits(rows=100, characters=800, text=30), cost))
    assert [text for turn in turns for text in turn] == texts
    assert all(len(turn) <= 1 or (len(turn) <= 5 and len("".join(turn)) <= 40) for turn in turns)
