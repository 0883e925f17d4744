import csv
import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.sources.workbooks import save_workbook
from textmill.errors import UserError
from textmill.runtime.cells import canonical_number, canonical_row
from textmill.sources.table import open_table

TEXTS = [(f"text {number}, 한글\u2028é", number % 3) for number in range(300)]
NUMBERS = [(number / 10, None if number % 7 == 0 else number, number % 3) for number in range(300)]


def save(path, header, rows):
    if path.suffix == ".gz":
        save(path.with_suffix(""), header, rows)
        path.write_bytes(gzip.compress(path.with_suffix("").read_bytes()))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Notes come first"])
        sheet = book.create_sheet("data")
        for row in [["A title"], [], header, *rows]:
            sheet.append(row)
        book.save(path)
    elif path.suffix in (".xls", ".ods"):
        save_workbook(path, [["A title"], [], header, *rows])
    elif path.suffix == ".json":
        path.write_text(json.dumps([dict(zip(header, row, strict=True)) for row in rows], indent=1))
    elif path.suffix == ".parquet":
        pq.write_table(pa.table(dict(zip(header, zip(*rows, strict=True), strict=True))), path)
    elif path.suffix == ".jsonl":
        lines = (json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n" for row in rows)
        path.write_text("".join(lines), encoding="utf-8")
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows([header, *rows])


def apart_from_lines(result):
    return result.train, result.valid, result.test, result.files["summary.json"], result.files["schema.json"]


@pytest.mark.parametrize(
    "suffix", ["tsv", "xlsx", "xls", "ods", "json", "jsonl", "parquet", "csv.gz", "jsonl.gz", "parquet.gz", "xlsx.gz"]
)
@pytest.mark.parametrize(
    ("header", "rows", "columns"),
    [(["text", "label"], TEXTS, {"text": "text"}), (["a", "b", "label"], NUMBERS, {"features": ["a", "b"]})],
    ids=["text", "numbers"],
)
def test_every_format_gives_the_same_rows(tmp_path, run_fetch, suffix, header, rows, columns):
    results = []
    for file in ("rows.csv", f"other.{suffix}"):
        save(tmp_path / file, header, rows)
        results.append(run_fetch(train=file, label="label", **columns))
    assert len(results[0].train + results[0].valid + results[0].test) == len(rows)
    assert apart_from_lines(results[0]) == apart_from_lines(results[1])


def test_aligned_files_match_a_table_and_must_pair_up(tmp_path, run_fetch):
    pairs = [(text, f"Satz\x85{text}") for text, _ in TEXTS] + [("untranslated", "")]
    save(tmp_path / "pairs.tsv", ["en", "de"], pairs)
    for side, name in enumerate(["t.en", "t.de"]):
        (tmp_path / name).write_bytes("".join(pair[side] + "\r\n" for pair in pairs).encode())
    columns = {"from": "en", "to": "de"}
    aligned = run_fetch(train=["t.en", "t.de"], **columns)
    assert apart_from_lines(aligned) == apart_from_lines(run_fetch(train="pairs.tsv", **columns))
    assert aligned.splits["train"]["skipped"] == {"no translation": 1}
    (tmp_path / "t.de").write_text("eins\n")
    with pytest.raises(UserError, match=r"t.en has text on line 2, past the end of .*t.de"):
        run_fetch(train=["t.en", "t.de"], **columns)
    with pytest.raises(UserError, match=r"pairs\.tsv is a table"):
        run_fetch(train=["t.en", "pairs.tsv"], **columns)


def test_json_lines_keep_late_keys_nested_keys_and_numbers_as_typed(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"pair": {"en": "a", "de": 1.10}}\n{"id": null, "pair": {"en": "b"}}\n')
    with open_table(tmp_path / "t.jsonl", ["de", "en"]) as table:
        assert (table.header, table.positions) == (["pair.en", "pair.de", "id"], [1, 0])
        assert list(table.rows) == [(1, ["a", "1.10", ""]), (2, ["b", "", ""])]


OBJECTS = [{"text": "a", "label": 1.50}, {"text": "b", "label": "y"}]


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, "links": [{"to": "x"}], "result": {"data": OBJECTS}},
        {"text": ["a", "b"], "label": [1.5, "y"]},
        {"text": {"0": "a", "1": "b"}, "label": {"1": "y", "0": 1.5}},
        {"7": OBJECTS[0], "9": OBJECTS[1]},
        {"columns": ["label", "text"], "index": [0, 1], "data": [[1.5, "a"], ["y", "b"]]},
        [["text", "label"], ["a", 1.5], None, ["b", "y"]],
    ],
)
def test_json_rows_in_other_forms(read, document):
    assert read(json.dumps(document), "t.json").train == [("a", "1.5"), ("b", "y")]


def test_json_lines_may_be_named_json_and_a_choice_of_keys_is_the_users(read):
    assert read("\n".join(map(json.dumps, OBJECTS)), "t.json").train == [("a", "1.5"), ("b", "y")]
    assert read(json.dumps(OBJECTS), "t.jsonl").train == [("a", "1.5"), ("b", "y")]
    content, columns = json.dumps({"train": [["a", "x"]], "val": [["b", "y"]]}), {"text": "1", "label": "2"}
    with pytest.raises(UserError, match=r"'train', 'val' all hold such rows.*--member"):
        read(content, "t.json", **columns)
    assert read(content, "t.json", member="val", **columns).train == [("b", "y")]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet"])
def test_a_mapping_of_labels_is_one_cell(tmp_path, add, suffix):
    save(tmp_path / f"t.{suffix}", ["text", "cats"], [(f"t{n}", {"a": n % 2, "b": 1.0}) for n in range(9)])
    assert add(f"t.{suffix}", text="text", labels="cats").rows[:2] == [("t0", "b"), ("t1", "a,b")]


def test_parquet_values_that_python_cannot_hold_stop_nothing(tmp_path):
    days = pa.array([3_000_000, 1], pa.date32())
    odd = {
        "day": days,
        "moment": pa.array([2**62, 0], pa.timestamp("us")),
        "days": pa.ListArray.from_arrays([0, 1, 2], days),
    }
    pq.write_table(pa.table({"text": ["a", "b"], **odd}), tmp_path / "t.parquet")
    with open_table(tmp_path / "t.parquet", ["text"]) as table:
        assert [cells[:2] for _, cells in table.rows] == [["a", "10183-09-21"], ["b", "1970-01-02"]]


def test_a_workbook_is_read_as_shown_and_never_by_half(tmp_path, read):
    book = openpyxl.Workbook()
    for row in [["text", "label"], ["a_x000D_\nb", 7], [True, 1.0]]:
        book.active.append(row)
    book.active["B2"].number_format = "000"
    book.copy_worksheet(book.active).title = "April"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match=r"'Sheet', 'April' all hold.*--sheet"):
        read(None, "t.xlsx")
    assert read(None, "t.xlsx", sheet="April").train == [("a b", "007"), ("TRUE", "1")]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("t.jsonl", '{"text": "a", "label": "b"}\n{"text": \n', "line 2 is not a JSON object"),
        ("t.jsonl", '{\n"text": "a", "label": "b"}', "one object on each line"),
        ("t.json", '[{"text": "a", "label": "b"},\n]', "line 1, column 29 is not JSON"),
        ("t.json", '[{"text": "a", "label": "b"}, "c"]', "row 2 is not a JSON object"),
        ("t.json", "[" * 100_000, "not readable JSON"),
        ("t.jsonl", '{"a": ' + "[" * 100_000, "line 1 is not a JSON object"),
        ("t.jsonl", '{"text": "a \\ud83d", "label": "b"}', "line 1 holds half of a character"),
        ("t.csv.gz", gzip.compress(b"text,label\na,b\n", mtime=0)[:-6], "not a whole gzip file"),
        ("t.parquet", "text,label\n", "not a readable Parquet file"),
        ("t.xlsx", "text,label\n", "not a readable xlsx workbook"),
        ("t.xls", "<html><table>", "not a readable xls workbook"),
        ("t.ods", "", "not a readable ods workbook"),
        ("t.pdf", "", r"\.pdf files are not read"),
    ],
    ids=range(13),
)
def test_a_damaged_file_is_refused(read, file, content, message):
    with pytest.raises(UserError, match=message):
        read(content, file)


@pytest.mark.parametrize(
    ("cell", "decimal", "expected"),
    [
        (" 39.10 ", None, "39.1"),
        ("1E3", None, "1000"),
        ("\N{MINUS SIGN}0.0", None, "0"),
        ("1\xa0234.5", None, "1234.5"),
        ("NA", None, ""),
        ("39,1", ",", "39.1"),
        ("1.234", ",", "1234"),
        ("1,234", ".", "1234"),
    ],
)
def test_numbers(cell, decimal, expected):
    assert canonical_number(cell, decimal) == expected


@pytest.mark.parametrize(
    ("cell", "decimal"), [("1,234", None), ("39,1", "."), ("39.1", ","), ("inf", None), ("1e99", None), ("1_0", None)]
)
def test_doubtful_numbers_are_refused(cell, decimal):
    with pytest.raises(ValueError, match=cell):
        canonical_number(cell, decimal)


def test_features(read):
    content, columns = "a;b;label\n1,5;NA;x\n;;y\n", {"features": ["b", "a"], "label": "label"}
    with pytest.raises(UserError, match=r"line 2, column \"a\": '1,5'.*--decimal"):
        read(content, **columns)
    result = read(content, decimal=",", **columns)
    assert (result.train, result.splits["train"]["skipped"]) == ([(",1.5", "x")], {"no features": 1})


@settings(derandomize=True, deadline=None)
@given(st.lists(st.from_regex(r"-?[019]{1,20}(\.[015]{1,20})?", fullmatch=True), min_size=1, max_size=4))
@example(["-0", "-0.0", "10.0", "-10.00", "0.00001", "1" + "0" * 19])
def test_a_plain_row_is_read_as_its_cells_are(cells):
    assert canonical_row(cells, None) == ",".join(map(canonical_number, cells))
