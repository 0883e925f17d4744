import csv
import gzip
import io
import unicodedata
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.errors import UserError
from textmill.runtime.normalize import MOST_CHARACTERS
from textmill.runtime.schema import Schema
from textmill.sources.examples import MAX_CLASSES, read_examples
from textmill.sources.reading import MAX_LINE, ReadOptions
from textmill.sources.table import open_table

ROWS = [("Fine, thanks", "good"), ('A "naïve" plan', "bad"), ("Où est-il?", "good")]
BODY = '"Fine, thanks",good\n"A ""naïve"" plan",bad\nOù est-il?,good\n'
CLEAN = "text,label\n" + BODY


def written(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "only carriage returns": CLEAN.replace("\n", "\r"),
    "lone carriage return": CLEAN.replace("Où est", "Où\rest"),
    "no last line end": CLEAN.rstrip(),
    **{f"delimiter {mark!r}": written([("text", "label"), *ROWS], mark) for mark in ";\t|"},
    "sep line": "sep=;\n" + written([("text", "label"), *ROWS], ";"),
    "title": 'The 3" text, by label\n,\n\n' + CLEAN,
    "header case": " TEXT ,La bel\n" + BODY,
    "spaces after commas": '"label", "text"\ngood, "Fine, thanks"\nbad, "A ""naïve"" plan"\ngood, Où est-il?\n',
    "empty rows": CLEAN.replace("bad\n", "bad\n,\n\n,,,\n"),
    "trailing commas": "text,label\n" + BODY.replace("\n", ",\n"),
    "index column": written([("", "label", "text"), *((i, b, a) for i, (a, b) in enumerate(ROWS))]),
    "short rows": "text,label,note\n" + BODY,
    "joined files": CLEAN.replace("bad\n", "bad\n\ufefftext,label\n"),
    "odd spaces": CLEAN.replace("Fine, ", " Fine,\u2028\x85\xa0\n").replace(",bad", ", bad "),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_rows(read, form):
    assert read(FORMS[form]).train == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(UserError, match=r"line \d is not UTF-8.*--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).train == ROWS


def test_a_bad_byte_far_down_is_placed(read):
    with pytest.raises(UserError, match="line 5002 is not UTF-8"):
        read(b"text,label\n" + b"some words,a\n" * 5000 + b"caf\xe9,b\nmore,a\n")


def test_cells_stay_as_typed(read):
    assert read("text,label\nNA,01\n007,1\nnull,None\n").train == [("NA", "01"), ("007", "1"), ("null", "None")]


def test_skipped_rows_are_counted_and_empty_test_texts_kept(read):
    result = read("text,label\na,x\nb,\n,y\n,\n")
    assert result.train == [("a", "x")]
    assert result.splits["train"]["skipped"] == {"no label": 1, "no text": 1, "only empty cells": 1}
    assert result.test == [("a", "x"), ("", "y")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nHi, you,a\nb,c\n", "line 2 has more fields than the header"),
        ("text,label,\nHi, you,a\nb,c,\n", "line 2 has more fields than the header"),
        ("text,label,note\na,b,\nHi, you,a,\nb,c,\n", "line 3 has more fields than the header"),
        ('text,label\n"a\nb",c\nfirst half\nsecond half,a\n', "line 4 has fewer fields"),
        ('text\tlabel\na\tx\n"b\ty\nc\tx\n', "quote opened on line 3 is never closed.*--quoting off"),
        ('text\tlabel\n"Great" film\tx\n', "quote opened on line 2.*--quoting off"),
        ('text\tlabel\n"b\ty\nc\tx\nsize 5"\tx\n', "quote opened on line 2.*whole rows"),
        ("Report\ntext,kind\na,b\n", 'no column "label"; the file has "text" and "kind"'),
        ("Report\nv1;v2\na;b\n", 'no column "text"; the file has "v1" and "v2"'),
        ("text,label,label\na,b,c\n", '2 columns are called "label"'),
        ("text,label\n", "the file has no rows"),
        ("text,label\na,\n", "no rows; 1 skipped for having no label"),
        ("", "the file has no rows"),
    ],
)
def test_a_fault_is_named(read, tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(content)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("off", ["off", False])
def test_quoting_off(read, off):
    assert read('text\tlabel\n"b\ty\nsize 5"\tx\n', quoting=off).train == [('"b', "y"), ('size 5"', "x")]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("x;plain\ny;'one; two'\nx;more\n", "one; two"),
        ('x;plain\ny;"Now" he said\nx;more\n', '"Now" he said'),
        ("x;plain\ny;'it''s late'\nx;more\n", "it's late"),
        ("'x';'plain'\n'y';'late'\n'x';'more'\n", "late"),
        ("x;plain\ny;'two\nlines'\nx;more\n", "two lines"),
    ],
)
def test_another_quote_must_be_named(read, content, text):
    with pytest.raises(UserError, match='--quote "\'"'):
        read(content, text=2, label=1)
    assert read(content, text=2, label=1, quote="'").train == [("plain", "x"), (text, "y"), ("more", "x")]


def test_single_quotes_in_a_header_are_named_and_in_speech_are_text(read):
    with pytest.raises(UserError, match="line 1 seems to have its cells in single quotes; pass --quote"):
        read("'text','label'\n'a','b'\n")
    assert read("text,label\n'Wow',a\nit's,b\nso,a\n").train[0] == ("'Wow'", "a")
    assert read("text,label\n'Wow',a\n'No',b\n", quoting="on").train[0] == ("'Wow'", "a")
    with pytest.raises(UserError, match="quote: must be the one character"):
        read(CLEAN, quote="''")


def test_text_that_spilled_into_unnamed_columns_is_rejoined(read):
    result = read("label,text,,\na,one,,\nb,two, three,four\n")
    assert result.train == [("one", "a"), ("two, three,four", "b")]
    assert list(result.splits["train"]["repaired"].values()) == [1]


def test_a_full_column_with_no_name_is_not_text(read):
    assert read("label,text,\n" + "a,one,a note\n" * 6).train == [("one", "a")] * 6


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_column_numbers(read, delimiter):
    assert read(written(ROWS, delimiter), text=1, label=2).train == ROWS
    assert read(written([("a", "b"), *ROWS], delimiter), text=1, label=2, header=True).train == ROWS
    assert read(written([("0", "1"), *ROWS], delimiter), text=0, label=1, header=True).train == ROWS
    with pytest.raises(UserError, match="no column 3"):
        read(written(ROWS, delimiter), text=1, label=3)


def test_limits(read):
    assert len(read(f"text,label\n{'a' * MOST_CHARACTERS},b\n").train[0][0]) == MOST_CHARACTERS
    with pytest.raises(UserError, match="line 2 has a cell past the limit"):
        read(f"text,label\n{'a' * (MOST_CHARACTERS + 1)},b\n")
    with pytest.raises(UserError, match="line 1 is longer than the limit"):
        read(gzip.compress(b"a" * 2 * MAX_LINE, 1), "rows.csv.gz")
    with pytest.raises(UserError, match="limit of 10,000 classes"):
        read("text,label\n" + "".join(f"a,{number}\n" for number in range(MAX_CLASSES + 1)))


def test_one_column_keeps_its_commas_and_blank_rows(tmp_path):
    (tmp_path / "t.csv").write_text('text\na, b\n\n"c, d"\n')
    with open_table(tmp_path / "t.csv", ["text"]) as table:
        assert list(table.rows) == [(2, ["a, b"]), (3, [""]), (4, ["c, d"])]


cells = st.text(st.sampled_from('ab ,;|\t"\n\u2028é한'), max_size=8)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(rows=st.lists(st.lists(cells, min_size=3, max_size=3), max_size=6), delimiter=st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes(written([("id", "text", "label"), *rows], delimiter).encode())
    with open_table(path, ["label", "text"], ReadOptions(quoting="on")) as table:
        assert (table.header, table.positions, table.delimiter) == (["id", "text", "label"], [2, 1], delimiter)
        assert [row for _, row in table.rows] == rows


PIECES = [b"text", b"label", b"text,label\n", b'{"text":', b',"label":', b"1", b"\xff", b"\xef\xbb\xbf", b"sep="]
PIECES += [bytes([byte]) for byte in b',;\t|"\n\r\0 {}[]\x1f']


@settings(derandomize=True, deadline=None, max_examples=600)
@given(
    content=st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join) | st.binary(max_size=40),
    suffix=st.sampled_from(
        [".csv"] * 6 + [".jsonl", ".csv.gz", ".parquet", ".xlsx", ".json", ".ods", ".zip", ".tar.gz"]
    ),
    columns=st.sampled_from([("text", "label"), ("1", "2")]),
    options=st.builds(
        ReadOptions,
        encoding=st.sampled_from(["utf-8", "utf-8", "latin-1", "utf-16"]),
        quoting=st.sampled_from(["auto", "off"]),
        header=st.none() | st.booleans(),
    ),
)
def test_any_bytes_are_read_or_refused(tmp_path_factory, content, suffix, columns, options):
    path = tmp_path_factory.getbasetemp() / f"fuzz{suffix}"
    path.write_bytes(content)
    schema = Schema(task="classification", inputs=columns[:1], target=columns[1])
    with suppress(UserError), open_table(path, columns, options) as table:
        rows, skipped = list(table.rows), Counter()
        assert all(len(row) == len(table.header) for _, row in rows)
        table.rows = iter(rows)
        assert len(list(read_examples(table, schema, skipped, False))) + skipped.total() == len(rows)
