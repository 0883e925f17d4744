import pytest

from textmill.errors import UserError

ROWS = [(f"text {n}, please; call", "ab"[n % 2]) for n in range(12)]


@pytest.mark.parametrize("name", ["t.txt", "t.csv", "cooking.train", "t.json", "lines"])
@pytest.mark.parametrize(
    "form", ["__label__{1} {0}\n", "__label__{1} , {0}\r\n", "__label__{1}\t{0}\n", "{0} __label__{1}\n"]
)
def test_fasttext_lines_under_any_name(tmp_path, add, name, form):
    (tmp_path / name).write_bytes(("\ufeff" + "".join(form.format(*row) for row in ROWS) + "\n").encode())
    found = add(name)
    assert (found.rows, found.entry["label"]) == (ROWS, "label")


def test_several_labels_on_any_line_make_label_sets(tmp_path, add):
    (tmp_path / "train.txt").write_text("".join(f"__label__{label} {text}\n" for text, label in ROWS))
    (tmp_path / "test.txt").write_text("__label__b __label__a both\nneither\n")
    found = add("train.txt", test="test.txt")
    assert (found.entry["labels"], found.rows[-2:]) == ("label", [("both", "a,b"), ("neither", "")])


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1\t{0}\t__label__{1}\n", {"text": "2", "label": "3"}),
        ('__label__{1},"{0}"\n', {"text": "2", "label": "1"}),
    ],
)
def test_a_table_whose_labels_have_the_prefix_stays_a_table(read, content, columns):
    found = read("".join(content.format(*row) for row in ROWS), **columns)
    assert found.train == [(text, f"__label__{label}") for text, label in ROWS]


def test_a_label_never_stays_in_a_text(read):
    with pytest.raises(UserError, match="line 2 has a __label__ with no name, or with no space"):
        read('__label__a one\n"__label__b two"\n')


def test_other_lines_need_their_columns_named(tmp_path, add):
    (tmp_path / "t.txt").write_text("text,label\na,b\n")
    with pytest.raises(UserError, match="name the columns"):
        add("t.txt")
