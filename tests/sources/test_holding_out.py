import csv
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import combinations

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.errors import UserError
from textmill.sources.folds import first_rows, make_folds, train_and_valid
from textmill.sources.holding_out import hold_out
from textmill.sources.summary import describe_summary
from textmill.sources.ties import Ties
from textmill.workspace.layout import SPLITS

ENTRY = {"train": "t.csv", "text": "text", "label": "label"}
ROWS = np.random.default_rng(0).permutation(400).tolist()


def day(number):
    return date(2025, 1, 1) + timedelta(number)


@pytest.fixture
def save(tmp_path):
    """Each column is a function of the row's number."""

    def write(file="t.csv", rows=ROWS, **columns):
        columns = {"text": "a ticket with the number {}".format, "label": lambda n: "ab"[n % 2], "n": str} | columns
        with (tmp_path / file).open("w", newline="") as out:
            csv.writer(out).writerows([list(columns), *([cell(n) for cell in columns.values()] for n in rows)])

    return write


def numbers(result, split):
    return sorted(map(int, result.columns[split]["id"]))


def said(result):
    return describe_summary("s", {"splits": result.splits})


def assert_apart(result, column="group"):
    for one, other in combinations(SPLITS, 2):
        assert not set(result.columns[one][column]) & set(result.columns[other][column]) - {""}


def test_lines_and_ids_go_with_their_rows_and_change_no_split(tmp_path, run_fetch, save):
    (tmp_path / "t.csv").write_text('Title\nn,text,label\n007,"two\nlines",a\n\n8,no label,\n=9,last,b\n')
    columns = run_fetch(**ENTRY, valid="t.csv", test="t.csv", id="n").columns["test"]
    assert (columns["line"], columns["id"]) == (["3", "7"], ["007", "=9"])
    save()
    plain, named = run_fetch(**ENTRY), run_fetch(**ENTRY, id="n")
    assert plain.splits == named.splits
    for columns in named.columns.values():
        assert [str(ROWS[int(line) - 2]) for line in columns["line"]] == columns["id"]


def test_the_newest_rows_are_test_and_the_next_valid(run_fetch, save):
    save(when=lambda n: f"{day(n):%d/%m/%Y}", label=lambda n: "new" if n > 390 else "ab"[n % 2])
    result = run_fetch(**ENTRY, id="n", time="when")
    assert [numbers(result, split) for split in SPLITS] == [[*range(280)], [*range(280, 340)], [*range(340, 400)]]
    assert "test: from 2025-12-07 to 2026-02-04" in said(result)
    assert "classes that train lacks: 'new'" in said(result)


def test_a_workbooks_date_cells_and_serial_numbers(tmp_path, run_fetch):
    book = openpyxl.Workbook()
    book.active.append(["en", "de", "n", "when"])
    for n in ROWS:
        when = [day(n), datetime(2025, 1, 1, 9, 30) + timedelta(n), 45658 + n][n % 3]
        book.active.append([f"one {n}", f"eins {n}", n, when])
    book.save(tmp_path / "t.xlsx")
    result = run_fetch(**{"train": "t.xlsx", "from": "en", "to": "de"}, id="n", time="when")
    assert numbers(result, "test") == [*range(340, 400)]


def test_a_date_is_divided_only_if_it_must_be(run_fetch, save):
    save(when=lambda n: day(n // 25))
    result = run_fetch(**ENTRY, time="when")
    assert_apart(result, "time")
    assert len(result.test) == 50 and "warning" not in said(result)
    save(when=lambda n: 2020 + n // 134)
    result = run_fetch(**ENTRY, id="n", time="when")
    assert numbers(result, "test") == [*range(268, 400)] and len(result.valid) == 60
    save(when=lambda n: 2020 + (n > 40))
    assert "too many rows share that date" in said(run_fetch(**ENTRY, time="when"))


def test_rows_with_no_date_stay_in_train_and_old_copies_stay_old(run_fetch, save):
    save(
        when=lambda n: day(n) if n % 10 else "", text=lambda n: f"a long text that is sent once more, number {n % 200}"
    )
    result = run_fetch(**ENTRY, id="n", time="when")
    assert numbers(result, "test") == [n for n in range(400) if n % 10][-60:]
    assert "train: 40 of 280 rows have no date" in said(result)


def test_groups_and_the_copies_that_join_them_stay_in_one_split(run_fetch, save):
    save(who=lambda n: f"{'cC'[n % 2]}{n // 4}" * (n > 9), text=lambda n: f"a fairly long ticket, number {n % 390}")
    result = run_fetch(**ENTRY, group="who")
    assert_apart(result, "input")
    assert sum(facts["groups"] for facts in result.splits.values()) == 98
    assert all(abs(len(split) - 60) <= 6 for split in (result.valid, result.test))
    assert result.test != run_fetch(**ENTRY, group="who", seed=2).test


def test_groups_of_one_class_each_are_stratified(run_fetch, save):
    save(who=lambda n: n // 10, label=lambda n: "abc"[n // 10 % 3])
    result = run_fetch(**ENTRY, group="who")
    assert Counter(label for _, label in result.test) == {"a": 20, "b": 20, "c": 20}
    assert "test: its rows come from only 6 groups" in said(result)


@pytest.mark.parametrize("time", [{}, {"time": "when"}])
def test_a_giant_group_stays_in_train(run_fetch, save, time):
    save(who=lambda n: n // 5 if n % 5 == 0 else "guest", when=day)
    result = run_fetch(**ENTRY, group="who", test_size=20, valid_size=20, **time)
    assert_apart(result)
    assert "guest" in result.columns["train"]["group"] and len(result.test) == 20
    assert "320 of 360 rows have the same group" in said(result)


def test_a_group_is_as_new_as_its_newest_row(run_fetch, save):
    save(who=lambda n: "back" if n in (0, 399) else n // 2, when=day)
    result = run_fetch(**ENTRY, id="n", group="who", time="when")
    assert_apart(result)
    assert {0, *range(342, 400)} <= set(numbers(result, "test"))
    assert "because groups are kept whole" in said(result)


def test_a_users_own_test_file_is_kept_and_its_leaks_are_named(run_fetch, save):
    save(who=lambda n: n // 4, when=lambda n: f"{day(n):%m/%d/%Y}")
    save("held.csv", range(4), who=lambda n: n * 1000, when=lambda n: f"01/0{n + 1}/{2025 + n}")
    entry = ENTRY | {"test": "held.csv", "id": "n", "group": "who", "time": "when"}
    result = run_fetch(**entry)
    assert numbers(result, "test") == [0, 1, 2, 3] and numbers(result, "valid") == [*range(340, 400)]
    assert result.splits["test"]["period"] == ["2025-01-01", "2028-01-04"]
    assert "1 of 4 rows has a group that is in train too" in said(result)
    assert "1 of 4 rows has a date no later than train's newest" in said(result)
    save("held.csv", range(4))
    assert 'test: the column "when" is missing' in said(run_fetch(**entry))


@pytest.mark.parametrize(
    ("cell", "entry", "message"),
    [
        (str, {"time": "nothing"}, 'no column "nothing"'),
        (lambda n: "2026-01-01", {"time": "c"}, "only the date 2026-01-01"),
        (lambda n: "", {"time": "c"}, "holds no date"),
        (lambda n: "", {"group": "c"}, "is empty"),
        (lambda n: n % 2, {"group": "c"}, "2 groups, too few to fill 3 splits"),
        (lambda n: n % 2 and n % 4, {"group": "c"}, "no rows are left for valid"),
        (lambda n: day(n if n % 2 and n > 380 else -n), {"time": "c", "test_size": 0.9, "valid_size": 39}, "one class"),
        (str, {"group": "Label"}, "column of labels"),
        (str, {"date_order": "dmy"}, "name that too"),
        (str, {"id": "c", "train": ["t.en", "t.de"]}, "line-aligned"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(run_fetch, save, cell, entry, message):
    save(c=cell)
    with pytest.raises(UserError, match=message):
        run_fetch(**ENTRY | entry)


def test_a_hub_sets_columns(tmp_path, run_fetch, save, monkeypatch):
    (tmp_path / "mirror/s").mkdir(parents=True)
    monkeypatch.setenv("TEXTMILL_MIRROR", str(tmp_path / "mirror"))
    save("mirror/s/train.csv", when=day)
    result = run_fetch(kind="hub", path="o/s", text="text", label="label", id="n", group="n", time="when")
    assert numbers(result, "test") == [*range(340, 400)]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(*(st.integers(0, most) for most in (60, 3, 12, 9))), min_size=1, max_size=60),
    st.booleans(),
    st.booleans(),
    st.integers(2, 9),
)
def test_splits_and_folds_never_cut_a_tie(rows, grouped, timed, count):
    keys, classes, groups, days = np.array(rows).T
    keys, groups, times = keys.astype(np.uint64), groups.astype(np.uint64), np.where(days, days, np.nan)
    ties = Ties(keys, classes, np.zeros(len(rows), bool), groups if grouped else None, times if timed else None)
    owner, folds = hold_out(ties, {"valid": count, "test": count}, 1), make_folds(ties, count)
    assert (owner == 0).any() and (timed or set(classes[owner == 0]) == set(classes))
    pairs = [(np.flatnonzero(owner < split), np.flatnonzero(owner == split)) for split in (1, 2)]
    for learned, scored in [*pairs, *folds]:
        assert not set(learned) & set(scored)
        if grouped:
            assert not set(groups[learned]) & set(groups[scored]) - {0}
        elif timed:
            assert days[learned].max() <= days[scored].min(initial=9)
        else:
            assert not set(keys[learned]) & set(keys[scored])
    if folds and not timed:
        assert sorted(np.concatenate([fold.scored for fold in folds])) == [*range(len(rows))]
    for learned, _ in folds:
        assert set(np.concatenate(train_and_valid(ties, learned))) == set(learned)
        assert set(first_rows(ties, learned, 4)) <= set(first_rows(ties, learned, 8)) <= set(learned)
