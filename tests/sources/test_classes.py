import csv
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.errors import UserError
from textmill.sources.classes import listed_labels
from textmill.sources.summary import describe_summary

COLUMNS = {"text": "text", "label": "label"}


@pytest.fixture
def labels(tmp_path, run_fetch):
    """Fetch files with these labels, and return those of test, which by default is train's file."""

    def run(train, test=None, **entry):
        for name, cells in {"train": train, "test": test or train}.items():
            with (tmp_path / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([COLUMNS, *((f"{name} {n}", cell) for n, cell in enumerate(cells))])
        return [label for _, label in run_fetch(train="train.csv", test="test.csv", **COLUMNS, **entry).test]

    return run


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ("0.0 1.0 2.0", "2 1 0", "2.0 1.0 0.0"),
        ("0 1", "1.00 0.0 7", "1 0 7"),
        ("Yes yes Yes NO No No", "YES no", "Yes No"),
        ("OK Ok ok ok 1 1 1.00", "OK 1.00", "ok 1"),
        ("not_spam not_spam not-spam", "not-spam", "not_spam"),
        ("0 1", "True FALSE", "1 0"),
        ("True False", "1.0 false", "True False"),
        ("spam not_spam", "SPAM Spam Not-Spam", "spam spam not_spam"),
        ("01 1", "1 01 1.0", "1 01 1"),
        ("1 2", "1 01", "1 01"),
        ("A a", "a A", "a A"),
        ("Tax tax tax TAX. 1 1 1.0", "Tax 1.0", "tax 1"),
        ("1 2", "-1 2", "-1 2"),
    ],
)
def test_a_held_out_label_takes_trains_spelling(labels, train, test, expected):
    assert labels(train.split(), test.split()) == expected.split()


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ("0 1", "-1", r"test\.csv shares no class with train: it has '-1', and train has '0', '1'"),
        ("0 1", "1 2 1 2", "classes that train lacks.*--as-classes"),
        ("yes no", "1 0", "shares no class"),
        ("01 02", "1 2", "shares no class"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(labels, train, test, message):
    with pytest.raises(UserError, match=message):
        labels(train.split(), test.split())


@pytest.mark.parametrize(
    "form", ["{:.1f}", "{:.0f}", "${:.2f}", "{:.1f} kg", "{:.0f}%", "{:.4e}", "{:.0f},5", "{:.0f}37"]
)
def test_a_measurement_is_refused_unless_the_user_insists(labels, form):
    rng = random.Random(0)
    values = [form.format(rng.gauss(50, 10)) for _ in range(200)]
    with pytest.raises(UserError, match=r'column "label".*measurement.*--as-classes'):
        labels(values)
    assert labels(values, as_classes=True) == values


@pytest.mark.parametrize("separator", [",", ", ", ";", " | ", "/", "+", " & ", " ", "\n", "、", "\N{FULLWIDTH COMMA}"])
@pytest.mark.parametrize("sizes", [(1, 2), (2, 3)])
def test_sets_of_labels_are_refused_unless_the_user_insists(labels, separator, sizes):
    rng = random.Random(0)
    sets = [separator.join(rng.sample(["tax", "login", "post"], rng.choice(sizes))) for _ in range(60)]
    with pytest.raises(UserError, match=r"several labels.*--labels.*--as-classes"):
        labels(sets)
    assert len(labels(sets, as_classes=True)) == 60


@pytest.mark.parametrize(
    "classes",
    [
        ["Books, music", "Toys", "Books", "Home, garden"],
        ["very good", "good", "bad", "very bad", "good/bad"],
        ["Sport/Other", "Sport/Golf", "News/Other", "News/World"],
        ["[bug]", "[idea]", "(0, 10]"],
        [str(number) for number in range(77)],
        [str(number / 2) for number in range(1, 11)],
        [str(100 + 17 * number) for number in range(30)],
        [f"A{number}" for number in range(40)],
        [str(number) for number in range(1001, 1031)],
        [str(number) for number in range(1995, 2025)],
        [f"{401 + 13 * number}.{number % 9 + 1}" for number in range(30)],
        [f"{chapter}.{section}" for chapter in range(1, 7) for section in range(1, 6)],
        [f"{floor}{room}" for floor in range(1, 6) for room in "abcde"],
        ["Billing", "Billing/Other", "Login", "Login/Other", "Other"],
        ["Hardware", "Software", "Network", "Network:Hardware", "Network:Software"],
        ["1", "1,5", "2", "2,5", "3", "3,5", "4", "4,5", "5"],
        ["(0, 10]", "(10, 20]", "(20, 30]", "(30, 40]"],
        ["Product", "Manager", "Sales", "Product Manager", "Sales Manager"],
        ["Books, new", "Books, used", "Music, new", "Music, used"],
    ],
)
def test_ordinary_classes_are_taken(labels, classes):
    assert labels(classes * 12) == classes * 12


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: max(0, int(rng.gauss(35, 16))),
        lambda rng: int(rng.expovariate(1 / 15)),
        lambda rng: 1000 * int(rng.gauss(60, 12)),
        lambda rng: f"{rng.randint(0, 100)}%",
        lambda rng: f"{rng.randint(80, 120)} minutes",
    ],
)
def test_numbers_with_a_thin_tail_or_a_unit_are_a_measurement(labels, draw):
    rng = random.Random(0)
    with pytest.raises(UserError, match="measurement"):
        labels([draw(rng) for _ in range(1000)])


@pytest.mark.parametrize(
    "sets",
    [
        ["Drama", "Comedy", "Drama|Romance", "Comedy|Romance", "Drama|War"],
        ["action,comedy", "action,drama", "comedy,romance", "drama,romance"],
        ["#billing #login", "#billing", "#login"],
        ["1", "2", "5", "1,5", "1,2"],
    ],
)
def test_sorted_sets_and_tags_are_refused(labels, sets):
    with pytest.raises(UserError, match="several labels"):
        labels(sets * 12)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("ab ,'\"\\/]é😀", min_size=1).filter(str.strip), max_size=3), st.sampled_from([json.dumps, repr])
)
def test_a_written_list_comes_back(items, write):
    assert listed_labels(write(items)) == items


def test_one_files_spellings_of_a_class_are_joined_unless_the_user_insists(read):
    content = "text,label\na,Tax\nb,tax\nc,tax\nd,post\n"
    result = read(content)
    assert result.splits["train"]["classes"] == {"post": 1, "tax": 3}
    assert result.splits["train"]["repaired"] == {"another spelling of a class": 1}
    assert "read 'Tax' as 'tax'; --as-classes keeps them apart" in describe_summary("t", {"splits": result.splits})
    assert read(content, as_classes=True).splits["train"]["classes"] == {"Tax": 1, "post": 1, "tax": 2}


def test_insisting_keeps_a_held_out_files_spellings_too(labels):
    assert labels(["tax", "post"], ["Tax", "post"], as_classes=True) == ["Tax", "post"]


def test_lists_in_csv_cells(labels):
    assert labels(['["a"]', "['b']", "[]", "[3]", "a", "[null]", "[ ' b ' ]"]) == ["a", "b", "3", "a", "b"]
    for several in '["a", "b"]', "['a' 'b']", "[0 1 0]", "[a, b]", "{a,b}":
        with pytest.raises(UserError, match="several labels"):
            labels(["a", "b", several])
        assert labels(["a", several], as_classes=True) == ["a", several]


@pytest.mark.parametrize("file", ["t.jsonl", "t.parquet"])
@pytest.mark.parametrize("names", [["x", "é"], [3, 4]])
def test_typed_lists(tmp_path, read, file, names):
    def save(*lists):
        records = [{"text": "t", "label": one} for one in lists]
        (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, records)))
        pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")

    save(names[:1], [], None, names[1:])
    result = read(None, file)
    assert result.train == [("t", str(name)) for name in names]
    assert result.splits["train"]["skipped"] == {"no label": 2}
    save(names[:1], names)
    with pytest.raises(UserError, match=r"2 has several labels.*--labels"):
        read(None, file)
