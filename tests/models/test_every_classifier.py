import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.classification.cases import CASES, LABELS, WIDTH, accuracy, examples, fit, predictor, rows, trained
from textmill.errors import UserError
from textmill.runtime import labelling
from textmill.runtime.bundle import open_bundle
from textmill.runtime.calibration import cross_entropy, fit_scale, softmax
from textmill.runtime.kinds import BUILT_IN
from textmill.serving.modules import load_model
from textmill.training.saving import save_bundle

every = pytest.mark.parametrize("case", CASES)
TEXTS = st.lists(st.text("fizqua 좋다,.É\t🙂", max_size=30), min_size=1, max_size=6)
CELLS = st.one_of(st.just(""), st.floats(-9, 9).map("{:.2f}".format))
POINTS = st.lists(st.lists(CELLS, min_size=WIDTH, max_size=WIDTH).map(",".join), min_size=1, max_size=4)


def test_every_kind_that_starts_from_scratch_is_here():
    kinds = {kind for kind, takes in BUILT_IN.items() if takes.task == "classification"} - {"encoder"}
    assert {model["kind"] for model, _ in CASES.values()} == kinds


@every
def test_it_learns_any_labels(case):
    assert accuracy(trained(case), *rows(CASES[case][1], 200, seed=2)) >= 0.95


@every
@settings(derandomize=True, deadline=None, max_examples=20)
@given(data=st.data())
def test_a_prediction_does_not_depend_on_its_batch(case, data):
    inputs = data.draw(POINTS if CASES[case][1] == "numbers" else TEXTS)
    probabilities = predictor(trained(case)).probabilities
    assert_allclose(probabilities(inputs), np.concatenate([probabilities([one]) for one in inputs]), atol=1e-5)


@every
def test_empty_and_tiny_inputs(case):
    inputs = ["", "," * (WIDTH - 1)] if CASES[case][1] == "numbers" else ["", "z", " ", "☃"]
    for batch in inputs, inputs[:1], []:
        table = predictor(trained(case)).probabilities(batch)
        assert table.shape == (len(batch), 3)
        assert_allclose(table.sum(1), 1, atol=1e-5)


@every
def test_many_rows_are_read_in_parts(case, monkeypatch):
    model, inputs = trained(case), rows(CASES[case][1], 1200, seed=3)[0]
    whole = predictor(model).probabilities(inputs)
    monkeypatch.setattr(labelling, "_BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(model, "tokens_at_once", 500)
    assert_allclose(predictor(model).probabilities(inputs), whole, atol=1e-5)
    assert predictor(model).predict(inputs) == [LABELS[index] for index in whole.argmax(1)]


@every
@pytest.mark.parametrize("batches", [{"batch_size": 1}, {"batch_size": 2}])
def test_one_row_in_a_batch_or_a_class_and_a_class_not_in_train(case, batches):
    model, kind = CASES[case]
    inputs, labels = rows(kind, 8)
    train = [*inputs, ""], [*labels, "alone"]
    built = fit(model, kind, train, (inputs[:3], [*labels[:2], "new"]), epochs=2, class_weights="balanced", **batches)
    assert np.isfinite(predictor(built).probabilities(train[0])).all()
    figures = built.validate(examples(built.codec, inputs[:2], ["new", "newer"]), None)
    assert figures["accuracy"] == 0 and np.isfinite(figures["loss"])


@every
def test_saving_changes_nothing_and_a_seed_gives_the_same_bytes(case, tmp_path):
    inputs = rows(CASES[case][1], 30, seed=4)[0]
    for name, model in ("first", trained(case)), ("again", trained.__wrapped__(case)):
        save_bundle(model, tmp_path / name)
    assert (tmp_path / "first/bundle.json").read_bytes() == (tmp_path / "again/bundle.json").read_bytes()
    loaded = load_model(open_bundle(tmp_path / "first"))
    assert_array_equal(predictor(loaded).probabilities(inputs), predictor(trained(case)).probabilities(inputs))


@every
def test_probabilities_are_calibrated(case):
    model, kind = CASES[case]
    train, valid, (inputs, labels) = (rows(kind, n, seed, noise=0.4) for seed, n in enumerate([300, 1000, 1000]))
    built = fit(model, kind, train, valid, epochs=3)
    assert abs(predictor(built).probabilities(inputs).max(1).mean() - accuracy(built, inputs, labels)) < 0.07


@every
def test_class_weights_favour_the_rare_class(case):
    model, kind = CASES[case]
    train, valid, (inputs, _) = (rows(kind, 300, seed, shares=(6, 1), noise=0.7) for seed in range(3))
    plain, balanced, named = (
        predictor(fit(model, kind, train, valid, epochs=3, class_weights=weights)).probabilities(inputs)[:, 1].mean()
        for weights in ("none", "balanced", {LABELS[1]: 6})
    )
    assert plain + 0.1 < min(balanced, named)


def test_a_weight_for_an_unknown_label_is_refused():
    with pytest.raises(UserError, match=r"train.class_weights: '1' is unknown; choose from 01, "):
        fit(*CASES["ngram"], rows("words", 20), class_weights={1: 2})


def test_the_threshold():
    model = fit(*CASES["perceptron"], rows("numbers", 100, shares=(1, 1), noise=0.5))
    inputs = rows("numbers", 100, seed=1, shares=(1, 1))[0]
    table = predictor(model).probabilities(inputs)
    for positive, threshold in (1, 0.3), (1, 0.7), (0, 0.7):
        answers = predictor(model, threshold=threshold, positive=LABELS[positive]).predict(inputs)
        assert [answer == LABELS[positive] for answer in answers] == (table[:, positive] > threshold).tolist()
    with pytest.raises(UserError, match="needs two classes"):
        predictor(trained("perceptron"), threshold=0.5)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.floats(0.05, 20), st.integers(2, 9))
def test_calibration_finds_the_true_scale(scale, count):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (4000, count))
    classes, weights = (logits + rng.gumbel(size=logits.shape)).argmax(1), np.full(4000, 1 / 4000)
    found = fit_scale(logits / scale, classes, weights)
    assert found == pytest.approx(scale, rel=0.1)
    assert cross_entropy(logits / scale * found, classes, weights) <= cross_entropy(logits, classes, weights) + 1e-4


def test_a_flawless_validation_split_gives_no_certainty():
    logits = np.array([[0.0, 1.0]] * 18)
    assert softmax(logits * fit_scale(logits, np.ones(18, int), np.full(18, 1 / 18)))[0, 1] == pytest.approx(0.95, 0.01)
