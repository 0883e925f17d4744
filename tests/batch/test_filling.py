import difflib
import io
import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tests.sources.catalogs import PO, XLIFF_1, XLIFF_2
from textmill.batch.filling.fill import fill_in, is_to_fill
from textmill.errors import UserError
from textmill.runtime.schema import Schema
from textmill.sources.table import open_table


def shout(text):
    """A translator into capitals, which keeps placeholders and tags."""
    return re.sub(r"(%\w|<[^ ]*?>|\{.*?\})|(\w)", lambda found: found[1] or found[2].upper(), " ".join(text.split()))


def asker(translate=shout, to="de", task="translation"):
    codec = SimpleNamespace(schema=Schema(task=task, inputs=("en",), target=to))
    return SimpleNamespace(
        top=1, predictor=SimpleNamespace(codec=codec, answer=lambda texts: (list(map(translate, texts)), []))
    )


@pytest.fixture
def fill(tmp_path):
    def run(files, encoding="utf-8", **model):
        paths = [tmp_path / name for name in files]
        for path, text in zip(paths, files.values(), strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text.encode(encoding))
        fill_in(asker(**model), paths[0], paths[1] if paths[1:] else None, "utf-8", False, out := io.BytesIO())
        assert [path.read_bytes().decode(encoding) for path in paths] == list(files.values())
        return out.getvalue()

    return run


def changes(before, after):
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), n=0, lineterm="")
    return [line[0] + line[1:].strip() for line in list(lines)[2:] if not line.startswith("@@")]


def test_only_a_po_files_missing_translations_change(fill, capsys):
    filled = fill({"de.po": PO}).decode()
    assert changes(PO, filled) == [
        *["-#, c-format", "+#, c-format, fuzzy", '-msgstr ""'],
        r'''+msgstr "  CAN'T READ \"%s\":\tRETRY\n"''',
        *["+#, fuzzy", '-msgstr[0] ""', '-msgstr[1] ""', '+msgstr[0] "%d DAY"', '+msgstr[1] "%d DAYS"'],
        *["+#, fuzzy", '-msgstr ""', '+msgstr "LAST"'],
    ]
    assert "Filled in 3 translations, marked as fuzzy" in capsys.readouterr().err
    assert fill({"de.po": filled}).decode() == filled
    assert fill({"de.po": PO.replace("\n", "\r\n")}).decode() == filled.replace("\n", "\r\n")


def test_a_po_file_keeps_its_charset_where_that_suffices(fill):
    latin = PO.replace("UTF-8", "ISO-8859-1")
    assert fill({"de.po": latin}, "latin-1") == fill({"de.po": PO}).decode().replace("UTF-8", "ISO-8859-1").encode(
        "latin-1"
    )
    filled = fill({"de.po": latin}, "latin-1", translate=lambda _: "„so“").decode()
    assert "charset=UTF-8" in filled and '"Öff"' in filled and 'msgstr "„so“"' in filled


def test_plural_forms_follow_the_language(fill):
    header = 'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset=CHARSET\\n"\n'
    header += '"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n\n'
    entry = 'msgid "day"\nmsgid_plural "days"\nmsgstr[0] "{}"\nmsgstr[1] ""\n'
    for to, old, forms in ("pl", "", "DAY DAYS DAYS"), ("ja", "", "DAYS"), ("de", "Tag", "Tag DAYS"):
        filled = fill({"app.pot": header + entry.format(old)}, to=to).decode()
        assert re.findall(r'msgstr\[\d\] "(.*)"', filled) == forms.split()
        assert f"nplurals={len(forms.split())};" in filled and "charset=UTF-8" in filled


def test_only_an_xliff_files_missing_translations_change(fill):
    filled = fill({"t.xlf": XLIFF_1}).decode()
    review = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
    assert [line for line in changes(XLIFF_1, filled) if line[0] == "+"] == [
        f'+{review}DO <g id="1">MY <bpt id="2">&lt;i&gt;</bpt>JOB<ept id="2">&lt;/i&gt;</ept></g> '
        'OF <x id="3"/></target>',
        f'+<trans-unit id="empty"><source><![CDATA[a < b]]></source>{review}A &lt; B</target></trans-unit>',
        f'+<trans-unit id="copied"><source>Copy</source>{review}COPY</target></trans-unit>',
        f'+{review}<mrk mtype="seg" mid="1">Eins.</mrk> <mrk mtype="seg" mid="2">TWO.</mrk></target>',
    ]
    assert len(changes(XLIFF_1, filled)) == 7 and fill({"t.xlf": filled}).decode() == filled


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("iso-8859-1", "\n")])
def test_xliff_2(fill, encoding, newline):
    text = XLIFF_2.replace("UTF-8", encoding).replace("\n", newline)
    assert changes(text, fill({"t.xlf": text}, encoding).decode(encoding)) == [
        "-<segment>",
        '+<segment state="initial" subState="textmill:needs-review">',
        '+<target>THEN <pc id="2">GO</pc>.</target>',
    ]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from(["<t0>", "</t0>", "<t1/>", "<t2/>", "{t3}", "{t9}", "<b>", "&", " x", "\x01"]), max_size=9)
)
def test_whatever_the_model_writes_the_tags_come_through(tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "tags.xlf").write_text(XLIFF_1, encoding="utf-8")
    fill_in(asker(lambda _: "".join(pieces)), path, None, "utf-8", False, out := io.BytesIO())
    source, target, _ = etree.fromstring(out.getvalue()).find(".//*[@id='absent']")
    assert sorted(tag.get("id") for tag in target.iterdescendants()) == [
        tag.get("id") for tag in source.iterdescendants()
    ]


@pytest.mark.parametrize(("name", "text"), [("t.po", PO), ("t.xlf", XLIFF_2)], ids=["po", "xliff"])
def test_drafts_are_not_trained_on_and_another_language_is_refused(tmp_path, fill, name, text):
    (tmp_path / f"filled-{name}").write_bytes(fill({name: text}))
    with open_table(tmp_path / name, ["en", "de"]) as old, open_table(tmp_path / f"filled-{name}", ["en", "de"]) as new:
        assert [cells for _, cells in old.rows] == [cells for _, cells in new.rows]
    with pytest.raises(UserError, match=r"to de.*, but this model translates from en to fr"):
        fill({name: text}, to="fr")
    with pytest.raises(UserError, match="only a translator"):
        fill({name: text}, task="classification")


CHOICE = "{n, plural, one {# day} other {# days}}"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (
            {"a": "one", "b": "two", "c": "three", "d": "four ", "icu": CHOICE},
            {"c": "drei", "old": "alt", "a": "eins", "d": ""},
            {"c": "drei", "old": "alt", "a": "eins", "b": "TWO", "d": "FOUR "},
        ),
        (
            {"m": {"a": "one", "b": "two {n}"}, "new": {"x": ["p", "q"], "n": 1}, "clash": {"k": "v"}},
            {"m.a": "eins", "clash": "text"},
            {"m": {"b": "TWO {n}"}, "new": {"x": ["P", "Q"]}, "m.a": "eins", "clash": "text"},
        ),
        ({"en": {"a": "one", "b": "two"}}, {"de": {"b": "zwei"}}, {"de": {"a": "ONE", "b": "zwei"}}),
        ({"a": {"message": "one", "description": "d"}}, {}, {"a": {"message": "ONE", "description": "d"}}),
        ([{"id": "a", "translation": "one"}], [], [{"id": "a", "translation": "ONE"}]),
        (
            {"@@locale": "en", "a": "one", "@a": {"x": "y"}, "b": CHOICE},
            None,
            {"@@locale": "de", "a": "ONE", "@a": {"x": "y"}},
        ),
    ],
    ids=["flat", "nested", "rooted", "extension", "records", "new"],
)
def test_a_locale_file_is_filled_in_order(fill, source, target, expected):
    files = {"en.json": json.dumps(source)} | ({} if target is None else {"de.json": json.dumps(target)})
    assert fill(files).decode() == json.dumps(expected)


def test_a_locale_file_keeps_its_layout(fill):
    files = {"en.json": '{"a": "one", "b": "é"}', "de.json": '\ufeff{\r\n\t"a": "eins ö"\r\n}\r\n'}
    assert fill(files).decode() == '\ufeff{\r\n\t"a": "eins ö",\r\n\t"b": "É"\r\n}\r\n'
    for wrong in {"de.json": files["de.json"]}, dict(reversed(files.items())):
        with pytest.raises(UserError, match="Give the file in en first"):
            fill(wrong)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"title": "Home", "languages": {"en": "English", "de": "German"}}, True),
        ({"en": {"title": "Home"}}, True),
        ([{"en": "one"}, {"en": "two"}], False),
        ([{"id": "1", "translation": {"en": "one", "de": ""}}], False),
        ({"data": [{"en": "one", "id": "1", "note": "n"}]}, False),
        ({"en": ["one", "two"]}, False),
    ],
)
def test_a_locale_file_is_told_from_a_table(tmp_path, document, expected):
    (tmp_path / "t.json").write_text(json.dumps(document))
    assert is_to_fill(asker(), tmp_path / "t.json", None, "utf-8") == expected


def test_a_folder_of_another_language_is_not_filled(tmp_path, fill):
    source = {"en/common.json": '{"a": "one"}'}
    assert json.loads(fill(source | {"de/common.json": "{}"})) == {"a": "ONE"}
    for files in source | {"fr/common.json": "{}"}, {"fr/common.json": '{"a": "un"}'}:
        with pytest.raises(UserError, match="fr, but this model translates from en to de"):
            fill(files)
    with pytest.raises(UserError, match="is to fr"):
        fill({"fr/app.po": 'msgid "one"\nmsgstr ""\n'})
    with pytest.raises(UserError, match="is to fr"):
        fill_in(asker(), tmp_path / "en/common.json", None, "utf-8", False, io.BytesIO(), tmp_path / "fr/new.json")


@pytest.mark.parametrize("target", [None, {}, {"tips": []}])
def test_a_choice_within_a_list_stays_missing(fill, capsys, target):
    source = {"en.json": json.dumps({"tips": [CHOICE, {"a": CHOICE, "b": "one"}, "two"]})}
    filled = fill(source | ({} if target is None else {"de.json": json.dumps(target)}))
    assert json.loads(filled) == {"tips": [None, {"b": "ONE"}, "TWO"]}
    assert fill(source | {"de.json": filled.decode()}) == filled
    assert capsys.readouterr().err.count("2 left for a person") == 2
