import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.errors import UserError
from textmill.runtime.codecs.labels import UNSURE, LabelSets, join_labels, split_labels
from textmill.sources.label_sets import SetReader, rarest_labels

SETS = ["a", "a,b", "", "b,c"]
names = st.text(st.sampled_from('ab,"? 한'), min_size=1)


def table(header, rows):
    csv.writer(text := io.StringIO()).writerows(
        [["text", *header], *([f"row {n}", *row] for n, row in enumerate(rows))]
    )
    return text.getvalue()


def targets(read, header, rows, **entry):
    return [target for _, target in read(table(header, rows), label=None, labels=header, **entry).train]


@pytest.mark.parametrize(
    "cells",
    [
        ["a", "b,a", "", "c,b,c"],
        [" a ,", "b\na", " ", "c，b"],
        ['["a"]', '["b", "a"]', "[]", '["b","c"]'],
        ["['a']", "['b' 'a']", "[ ]", "[b, c]"],
        ["<a>", "<b><a>", "set()", "<b><c>"],
        ["('a',)", "{'b', 'a'}", "()", '{b,"c"}'],
        ['{"a": 1.0, "b": 0.0}', "{'a': True, 'b': True}", '{"a": false, "b": null}', '[["b", 1], ["c", 0.5]]'],
    ],
)
def test_every_way_to_write_a_set_in_one_cell(read, cells):
    assert targets(read, ["tags"], [[cell] for cell in cells]) == SETS


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("x", ""), ("Yes", "no")])
def test_a_column_for_each_label(read, yes, no):
    rows = [[yes if label in one else no for label in "cab"] for one in SETS]
    assert targets(read, list("cab"), rows) == SETS


def test_columns_that_hold_names(read):
    assert targets(read, ["tag1", "tag2"], [["a", ""], ["b", "a"], ["", ""], ["b", "c"]]) == SETS


@pytest.mark.parametrize("cell", ["2", "-1", "perhaps"])
def test_a_cell_that_is_no_mark_is_refused_with_its_place(read, cell):
    with pytest.raises(UserError, match=f"line 3, column \"b\": '{cell}' does not say"):
        targets(read, ["a", "b"], [["1", "0"], ["0", cell]])


def test_a_list_of_marks_names_its_labels_by_their_places(read):
    assert targets(read, ["tags"], [["[0, 1, 1]"], ["[1, 0, 0]"], ["[0, 0, 0]"]]) == ["1,2", "0", ""]


@pytest.mark.parametrize("mark", "|; ")
def test_another_separator_is_asked_for_and_then_used(read, mark):
    rows = [[mark.join(one)] for one in ("a", "ba", "b", "bc", "c", "ca")]
    with pytest.raises(UserError, match=f"--separator '\\{mark}'"):
        targets(read, ["tags"], rows)
    assert targets(read, ["tags"], rows, separator=mark) == ["a", "a,b", "b", "b,c", "c", "a,c"]


def test_a_label_may_hold_a_comma(read):
    found = read(table(["tags"], [["Books, music|toys"], ["toys"]]), label=None, labels="tags", separator="|")
    assert found.train[0][1] == '"Books, music",toys'
    assert found.splits["train"]["classes"] == {"Books, music": 1, "toys": 2}


def test_spellings_are_joined_and_only_unknown_rows_are_skipped(read):
    rows = [["billing,login"], ["Billing, billing"], ["#N/A"], [""], ["billing"]]
    found = read(table(["tags"], rows) + ",\ntext,tags\n", label=None, labels="tags")
    assert [target for _, target in found.train] == ["billing,login", "billing", "", "billing"]
    assert found.splits["train"]["skipped"] == {"no label": 1, "only empty cells": 1, "the header again": 1}
    assert found.splits["train"]["rows_with_no_label"] == 1


def test_a_test_file_with_no_labels_is_refused(tmp_path, run_fetch):
    (tmp_path / "train.csv").write_text(table(["tags"], [[one] for one in SETS]))
    (tmp_path / "test.csv").write_text(table(["tags"], [[""]] * 3))
    with pytest.raises(UserError, match=r"test\.csv.*no row has a label"):
        run_fetch(train="train.csv", test="test.csv", text="text", labels="tags")


@pytest.mark.parametrize("seed", range(5))
def test_splits_keep_rare_labels(tmp_path, run_fetch, seed):
    rows = [["common"]] * 200 + [[f"common,rare{n}"] for n in range(6)] * 6 + [[f"common,lone{n}"] for n in range(9)]
    (tmp_path / "t.csv").write_text(table(["tags"], rows))
    splits = run_fetch(train="t.csv", text="text", labels="tags", seed=seed).splits
    assert len(splits["train"]["classes"]) == 16
    assert all(f"rare{n}" in splits[split]["classes"] for split in splits for n in range(6))


@given(st.lists(st.sets(st.sampled_from("abcdef")), min_size=1, max_size=12))
def test_one_row_of_each_class_holds_every_label(sets):
    """Whichever rows those are."""
    classes = rarest_labels(list(map(join_labels, sets)), np.arange(len(sets)))
    certain = [set.intersection(*(sets[row] for row in np.flatnonzero(classes == one))) for one in set(classes)]
    assert set().union(*certain) == set().union(*sets)


@given(st.lists(st.sets(names), min_size=1))
def test_a_written_set_reads_back_and_is_never_the_unsure_answer(sets):
    written, labels = list(map(join_labels, sets)), LabelSets(sorted(set().union(*sets)))
    assert [split_labels(one) for one in written] == list(map(sorted, sets)) and UNSURE not in written
    assert labels.written(labels.table(written)) == written


@given(st.sets(names.map(lambda name: " ".join(name.split())).filter(bool)))
def test_a_json_list_and_our_own_output_give_the_same_set(labels):
    reader = SetReader(["tags"], ",")
    assert reader.read((json.dumps(list(labels)),)) == reader.read((join_labels(labels),)) == join_labels(labels)


@pytest.mark.parametrize("first", range(5))
def test_columns_of_names_keep_numbers_whichever_row_is_first(read, first):
    rows = [["a", "NULL"], ["3.11", ""], ["b", "3.12"], ["N/A", "c"], ["a", "x"]]
    sets = ["a", "3.11", "3.12,b", "c", "a,x"]
    found = read(table(["t1", "t2"], rows[first:] + rows[:first]), label=None, labels=["t1", "t2"])
    assert [target for _, target in found.train] == sets[first:] + sets[:first]
    assert list(found.splits["train"]["repaired"].values()) == [2]


@pytest.mark.parametrize("cells", [["[0, 1]", "[1, 0]"], ["[0.0, 1.0]", ""], ["true,false", "false,true"]])
def test_two_marks_are_never_two_labels(read, cells):
    with pytest.raises(UserError, match=r'column "tags".*mark two labels'):
        targets(read, ["tags"], [[cell] for cell in cells])


def test_labels_may_be_numbered_from_zero(read):
    assert targets(read, ["tags"], [["[0, 1]"], ["[1]"], ["[2, 0]"]]) == ["0,1", "1", "0,2"]
