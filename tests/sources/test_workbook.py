import csv

import openpyxl
import pytest

from textmill.sources.table import open_table

ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#GETTING_DATA"]
FEATURES = {"features": ["a", "b"], "label": "label"}


def save(path, rows, *merged):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            return csv.writer(file).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)


def test_a_merged_cell_counts_for_every_row(tmp_path, read):
    rows = [["text", "label"], *([f"t{n}", "x"] for n in range(300)), ["u", "y"], [None, "z"], ["v", None]]
    save(tmp_path / "t.xlsx", rows, "B2:B301", "A302:A303")
    assert read(None, "t.xlsx").train == [*((f"t{n}", "x") for n in range(300)), ("u", "y"), ("u", "z")]


def test_headings_and_tall_rows_add_no_examples(tmp_path, read):
    rows = [["Title"], ["text", None, "label"], ["March"], ["a", None, "x"], [], ["b", None, "y"]]
    save(tmp_path / "t.xlsx", rows, "A1:C1", "A2:B2", "A3:C3", "A4:B5", "C4:C5")
    assert read(None, "t.xlsx").train == [("a", "x"), ("b", "y")]


def test_a_cell_merged_sideways_counts_for_every_column(tmp_path, read):
    rows = [["a", "b", "note", "label"], [5, None, None, "x"], ["March"], [1, 2, "y"]]
    save(tmp_path / "t.xlsx", rows, "A2:B2", "A3:D3", "C4:D4")
    assert read(None, "t.xlsx", **FEATURES).train == [("5,5", "x"), ("1,2", "y")]


@pytest.mark.parametrize("file", ["t.xlsx", "t.csv"])
def test_an_error_value_is_no_value(tmp_path, read, file):
    rows = [row for error in ERRORS for row in (["t", error], [error, "#tag"])]
    save(tmp_path / file, [["text", "label"], ["#1 fan!", "#tag"], *rows])
    result = read(None, file)
    assert result.train == [("#1 fan!", "#tag")]
    assert result.splits["train"]["skipped"] == {"no label": len(ERRORS), "no text": len(ERRORS)}
    save(tmp_path / file, [["a", "b", "label"], *([error, 1, "x"] for error in ERRORS)])
    assert read(None, file, **FEATURES).train == [(",1", "x")] * len(ERRORS)


def test_a_late_cell_far_to_the_right_is_kept(tmp_path):
    save(tmp_path / "t.xlsx", [["text"], *[["a"]] * 300, ["b", None, "late"]])
    with open_table(tmp_path / "t.xlsx", ["text"]) as table:
        assert table.header == ["text", "", ""]
        assert list(table.rows)[-2:] == [(301, ["a", "", ""]), (302, ["b", "", "late"])]
