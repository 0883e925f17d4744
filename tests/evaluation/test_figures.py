import json
import os
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from textmill.evaluation.bleu import MosesBleu, is_unspaced, plain_bleu, translation_metrics
from textmill.evaluation.bootstrap import interval, paired_lead, wilson
from textmill.evaluation.confusion import Confusion
from textmill.evaluation.ranking import calibration, curve
from textmill.evaluation.spreadsheet import as_text, as_typed, read_csv, writing_csv

seeded = settings(derandomize=True, deadline=None, max_examples=50)


def share(sums):
    return sums[0] / sums[1]


def as_rows(right):
    return np.column_stack([right, np.ones(len(right))]).astype(int)


@seeded
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_class_figures_are_scikit_learns(rows):
    expected, predicted = np.array(rows).T
    confusion = Confusion.of(expected, predicted, 7)
    assert confusion.macro_f1() == pytest.approx(metrics.f1_score(expected, predicted, average="macro"))
    theirs = metrics.precision_recall_fscore_support(
        expected, predicted, labels=range(7), average=None, zero_division=0
    )
    assert np.allclose(list(confusion.per_class().values()), theirs)
    assert np.array_equal(confusion.excerpt(7)[1], metrics.confusion_matrix(expected, predicted, labels=range(7)))


def test_an_excerpt_keeps_the_most_mistaken_classes():
    chosen, matrix = Confusion.of(np.array([0, 1, 1, 1, 2, 3]), np.array([0, 3, 3, 1, 2, 3]), 4).excerpt(2)
    assert chosen.tolist() == [1, 3]
    assert matrix.tolist() == [[1, 2], [0, 1]]


@seeded
@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=1))
def test_curves_are_scikit_learns_with_ties_too(rows):
    scores, positive = np.array([row[0] / 8 for row in rows]), np.array([row[1] for row in rows])
    drawn = curve(scores, positive)
    if len(set(positive)) == 1:
        assert drawn is None
    else:
        assert drawn.roc_auc == pytest.approx(metrics.roc_auc_score(positive, scores))
        assert drawn.average_precision == pytest.approx(metrics.average_precision_score(positive, scores))


def test_calibration_error_is_the_mean_gap():
    confidence = np.array([0.9] * 10 + [0.5] * 10)
    right = np.array([True] * 6 + [False] * 4 + [True, False] * 5)
    error, bins = calibration(confidence, right)
    assert error == pytest.approx(0.15)
    assert np.allclose(bins, [[0.5, 0.5, 0.5], [0.9, 0.6, 0.5]])


def test_intervals():
    assert wilson(4, 4) == pytest.approx((0.5101, 1), abs=1e-4)
    assert interval(as_rows(np.arange(2000) < 1600), share) == pytest.approx(wilson(1600, 2000), abs=0.003)


def test_equal_models_are_rarely_told_apart_and_unequal_ones_are():
    rng = np.random.default_rng(0)
    false_alarms = [paired_lead(*map(as_rows, rng.random((2, 300)) < 0.8), share).p_value < 0.05 for _ in range(60)]
    assert sum(false_alarms) <= 7
    # Unpaired, 81% and 80% of 1,000 rows could not be told apart.
    lead = paired_lead(as_rows(np.arange(1000) < 810), as_rows(np.arange(1000) < 800), share)
    assert lead.size == pytest.approx(0.01)
    assert lead.p_value < 0.01


def test_four_rows_prove_no_lead():
    assert paired_lead(as_rows(np.ones(4)), as_rows(np.zeros(4)), share).p_value == 0.125
    assert paired_lead(as_rows(np.ones(50)), as_rows(np.ones(50)), share).p_value == 1


def test_row_statistics_add_up_to_sacrebleus_scores():
    outputs = ["Ein alter Hund rennt durch das Gras.", "", "die Katze schläft auf dem roten Sofa."]
    references = ["Ein alter Hund rennt über das Gras.", "Es regnet.", "Die Katze schläft auf dem Sofa."]
    ours = {
        name: m.score(m.statistics(outputs, references).sum(0)) for name, m in translation_metrics("de", False).items()
    }
    assert ours["bleu"] == sacrebleu.corpus_bleu(outputs, [references]).score
    assert ours["chrf"] == sacrebleu.corpus_chrf(outputs, [references]).score
    assert ours["bleu_tokenized"] > ours["bleu"]
    with pytest.raises(ValueError, match="3 outputs for 1 references"):
        plain_bleu(False).statistics(outputs, references[:1])


def test_moses_tokens():
    assert MosesBleu("de", False).tokenize("Er sagt „Hallo“ & geht.") == "er sagt &quot; hallo &quot; &amp; geht ."


def test_text_without_spaces_is_scored_by_character():
    references = ["今天的天气非常好", "我们一起去公园散步"]
    assert is_unspaced(references)
    assert not is_unspaced(["오늘 날씨가 좋다", "Tokyo (東京) is large."])
    bleu = plain_bleu(True)
    assert bleu.score(bleu.statistics(["今天的天气很好", references[1]], references).sum(0)) > 50


@settings(seeded, max_examples=300)
@given(st.text("'=+-@\t\r 1.,ea"))
def test_no_cell_is_a_formula_and_each_comes_back(cell):
    written = as_text(cell)
    assert as_typed(written) == cell
    if written not in ("+", "-") and written.lstrip(" ").startswith(tuple("=+-@\t\r")):  # A lone sign is text.
        assert all(np.isscalar(float(part or 0)) for part in written.split(","))


def test_csv_round_trip(tmp_path):
    rows = [["=1+1", "-1", "a;=2"], ["'quoted'", "", '한 "글"' * 50_000]]
    with writing_csv(tmp_path / "a.csv", "abc") as write:
        write(rows)
    assert (tmp_path / "a.csv").read_text().startswith('a,b,c\n"\'=1+1","-1","a;=2"\n"\'quoted\'"')
    assert list(read_csv(tmp_path / "a.csv")) == rows


@pytest.mark.skipif(not os.environ.get("TEXTMILL_MIRROR"), reason="needs Multi30k")
def test_moses_tokens_are_the_published_ones():
    mirror = Path(os.environ["TEXTMILL_MIRROR"])
    rows = (mirror / "multi30k/test.jsonl").read_text(encoding="utf-8").splitlines()
    published = (mirror / "multi30k-moses/test.de").read_text(encoding="utf-8").splitlines()
    moses = MosesBleu("de", False)
    assert [moses.tokenize(json.loads(row)["de"]) for row in rows] == published
