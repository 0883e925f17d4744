import csv

import pytest

from tests.sources.workbooks import save_workbook
from textmill.sources.table import open_table

ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#GETTING_DATA"]
FEATURES = {"features": ["a", "b"], "label": "label"}


each_format = pytest.mark.parametrize("file", ["t.xlsx", "t.xls", "t.ods"])


def save(path, rows, *merged):
    if path.suffix != ".csv":
        return save_workbook(path, rows, merged)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@each_format
def test_a_merged_cell_counts_for_every_row(tmp_path, read, file):
    rows = [["text", "label"], *([f"t{n}", "x"] for n in range(300)), ["u", "y"], [None, "z"], ["v", None]]
    save(tmp_path / file, rows, "B2:B301", "A302:A303")
    assert read(None, file).train == [*((f"t{n}", "x") for n in range(300)), ("u", "y"), ("u", "z")]


@each_format
def test_headings_and_tall_rows_add_no_examples(tmp_path, read, file):
    rows = [["Title"], ["text", None, "label"], ["March"], ["a", None, "x"], [], ["b", None, "y"]]
    save(tmp_path / file, rows, "A1:C1", "A2:B2", "A3:C3", "A4:B5", "C4:C5")
    assert read(None, file).train == [("a", "x"), ("b", "y")]


@each_format
def test_a_cell_merged_sideways_counts_for_every_column(tmp_path, read, file):
    rows = [["a", "b", "note", "label"], [5, None, None, "x"], ["March"], [1, 2, "y"]]
    save(tmp_path / file, rows, "A2:B2", "A3:D3", "C4:D4")
    assert read(None, file, **FEATURES).train == [("5,5", "x"), ("1,2", "y")]


@pytest.mark.parametrize("file", ["t.xlsx", "t.csv"])
def test_an_error_value_is_no_value(tmp_path, read, file):
    rows = [row for error in ERRORS for row in (["t", error], [error, "#tag"])]
    save(tmp_path / file, [["text", "label"], ["#1 fan!", "#tag"], *rows])
    result = read(None, file)
    assert result.train == [("#1 fan!", "#tag")]
    assert result.splits["train"]["skipped"] == {"no label": len(ERRORS), "no text": len(ERRORS)}
    save(tmp_path / file, [["a", "b", "label"], *([error, 1, "x"] for error in ERRORS)])
    assert read(None, file, **FEATURES).train == [(",1", "x")] * len(ERRORS)


@each_format
def test_a_late_cell_far_to_the_right_is_kept(tmp_path, file):
    save(tmp_path / file, [["text"], *[["a"]] * 300, ["b", None, "late"]])
    with open_table(tmp_path / file, ["text"]) as table:
        assert table.header == ["text", "", ""]
        assert list(table.rows)[-2:] == [(301, ["a", "", ""]), (302, ["b", "", "late"])]
