import json
import re

import pytest

from tests.sources.catalogs import PO, XLIFF_1, XLIFF_2
from textmill.errors import UserError

EN_DE = {"from": "en", "to": "de"}
UNREVIEWED, NOT_FOR_TRANSLATION = "a fuzzy or unreviewed translation", "a text that is not to be translated"


@pytest.fixture
def add_text(tmp_path, add):
    def run(name, text, saved_as="utf-8", **settings):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return add(name, **settings)

    return run


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(PO, "utf-8"), (PO.replace("\n", "\r\n"), "utf-8-sig"), (PO.replace("UTF-8", "ISO-8859-1"), "latin-1")],
    ids=range(3),
)
def test_po(add_text, text, encoding):
    found = add_text("app.po", text, encoding)
    assert (found.entry["from"], found.entry["to"]) == ("en", "de")
    assert found.rows == [("Open", "Öffnen"), ("Open", "Offen"), ("%d file", "%d Datei"), ("%d files", "%d Dateien")]
    assert found.train["skipped"] == {"no translation": 6, UNREVIEWED: 1, "an obsolete entry": 1}


@pytest.mark.parametrize(
    ("count", "rule", "forms"),
    [
        (1, "0", "00"),
        (3, "n%10==1 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2", "02"),
        (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : 3", "13"),
    ],
)
def test_a_plural_is_paired_by_the_languages_rule(add_text, count, rule, forms):
    text = f'msgid ""\nmsgstr "Plural-Forms: nplurals={count}; plural={rule};\\n"\n\nmsgid "day"\nmsgid_plural "days"\n'
    text += "".join(f'msgstr[{n}] "form {n}"\n' for n in range(count))
    assert add_text("t.po", text).rows == [("day", f"form {forms[0]}"), ("days", f"form {forms[1]}")]


@pytest.mark.parametrize(("name", "text"), [("t.po", PO), ("t.xlf", XLIFF_1), ("t.xliff", XLIFF_2)], ids=range(3))
def test_the_languages_may_be_swapped_but_not_others(add_text, name, text):
    rows = add_text(name, text, **{"from": "English", "to": "de_DE"}).rows
    assert add_text(name, text, **{"from": "de", "to": "en"}).rows == [pair[::-1] for pair in rows]
    with pytest.raises(UserError, match=r"to de.*, not from en to fr"):
        add_text(name, text, **{"from": "en", "to": "fr"})


@pytest.mark.parametrize(("charset", "word"), [("KOI8-R", "Да"), ("ISO-8859-2", "Żółć"), ("Shift_JIS", "表示")])
def test_a_po_files_charset_is_that_of_its_header(add_text, charset, word):
    text = f'# {word}\nmsgid ""\nmsgstr "Content-Type: text/plain; charset={charset}\\n"\n\nmsgid "a"\nmsgstr "{word}"'
    assert add_text("t.po", text, charset).rows == [("a", word)]


def test_xliff_1(add_text):
    found = add_text("t.xlf", XLIFF_1, **EN_DE)
    assert found.rows == [("Save {{name}} now", "{{name}} jetzt speichern"), ("One.", "Eins.")]
    assert found.train["skipped"] == {"no translation": 4, UNREVIEWED: 2, NOT_FOR_TRANSLATION: 1}


@pytest.mark.parametrize("text", [XLIFF_1, XLIFF_2], ids=["1", "2"])
@pytest.mark.parametrize("form", ["none", "prefixed", "older"])
def test_xliff_in_other_namespaces(add_text, text, form):
    changed = {
        "none": re.sub(' xmlns=".*?"', "", text),
        "prefixed": re.sub(r"<(/?)(?=\w)", r"<\1x:", text).replace("xmlns=", "xmlns:x="),
        "older": text.replace("1.2", "1.1").replace('version="2.0"', 'version="2.1"'),
    }
    assert add_text("t.xlf", changed[form]).rows == add_text("t.xlf", text).rows


def test_xliff_2(add_text):
    found = add_text("t.xlf", XLIFF_2.replace("UTF-8", "UTF-16"), "utf-16")
    assert (found.entry["from"], found.entry["to"]) == ("en-US", "de-DE")
    assert found.rows == [("Press {1} & wait.", "{1} drücken & warten.")]
    assert found.train["skipped"] == {"no translation": 2, UNREVIEWED: 1}


def tmx(*units, attribute="xml:lang"):
    body = (
        "".join(f'<tuv {attribute}="{tag}"><note>n</note><seg>{text}</seg></tuv>' for tag, text in unit.items())
        for unit in units
    )
    opening = '<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx version="1.4"><header srclang="EN-US"/><body>'
    return opening + "".join(f"\n<tu>{unit}</tu>" for unit in body) + "</body></tmx>"


@pytest.mark.parametrize(("attribute", "encoding"), [("xml:lang", "utf-8"), ("lang", "utf-16")])
def test_tmx(add_text, attribute, encoding):
    bold = '<bpt i="1">&lt;b&gt;</bpt>{}<ept i="1">&lt;/b&gt;</ept>'
    units = [
        {"DE-DE": f"Eine {bold.format('große')} Tür", "EN-US": f"A {bold.format('big')} door"},
        {
            "en": 'Hi <ph>%s</ph>, <hi>see</hi> <ph x="2">{\\pict}</ph>',
            "de_AT": 'Servus <ph>%s</ph>, siehe <ph x="2"/>',
        },
        {"en-GB": "Alone"},
    ]
    found = add_text("t.tmx", tmx(*units, attribute=attribute), encoding)
    assert (found.entry["from"], found.entry["to"], found.train["skipped"]) == ("en", "de", {"no translation": 1})
    assert found.rows == [("A big door", "Eine große Tür"), ("Hi %s, see {2}", "Servus %s, siehe {2}")]
    assert "de-de (1), de-at (1) are read as de." in found.train["warnings"]


def test_tmx_with_more_languages(add_text):
    text = tmx({"en": "bus", "pt-BR": "ônibus", "pt-PT": "autocarro", "fr": "car"})
    assert add_text("t.tmx", text, **{"from": "French", "to": "pt_PT"}).rows == [("car", "autocarro")]
    for settings, message in [
        ({}, "name two of its languages"),
        ({"from": "en", "to": "pt"}, "line 2 has pt-br and pt-pt; name one"),
        (EN_DE, "no text in de; --from and --to take its languages: en, pt-br, pt-pt, fr"),
    ]:
        with pytest.raises(UserError, match=message):
            add_text("t.tmx", text, **settings)


@pytest.mark.parametrize("name", ["t.tmx", "t.xlf"])
@pytest.mark.parametrize("kind", ["file", "nested"])
def test_no_entity_is_loaded_or_expanded(tmp_path, add_text, name, kind):
    (tmp_path / "private.txt").write_text("private words")
    declared = f'<!ENTITY e9 SYSTEM "{(tmp_path / "private.txt").as_uri()}">'
    if kind == "nested":
        declared = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    body = tmx({"en": "&e9;", "de": "x"}) if name == "t.tmx" else XLIFF_1.replace("Save", "&e9;")
    with pytest.raises(UserError, match="entity") as caught:
        add_text(name, f"<!DOCTYPE x [{declared}]>{body.partition('>')[2]}", **EN_DE)
    assert "private words" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "text", "encoding", "message"),
    [
        ("t.po", PO, "latin-1", r"line \d+ is not UTF-8 text"),
        ("t.po", PO, "utf-16", "--encoding"),
        ("t.po", PO.replace('msgstr   "Offen"', "Offen"), "utf-8", r"not a readable po file.*line \d+"),
        ("t.po", "", "utf-8", "no rows"),
        ("t.tmx", tmx({"en": "a & b", "de": "c"}), "utf-8", "not readable TMX.*line 2"),
        ("t.tmx", "<html/>", "utf-8", "no rows"),
        ("t.xlf", XLIFF_1[:-40], "utf-8", "not readable XLIFF"),
        ("t.xlf", "<html/>", "utf-8", "not XLIFF"),
        ("t.xlf", "", "utf-8", "not readable XLIFF"),
    ],
    ids=range(9),
)
def test_a_damaged_file_is_refused(add_text, name, text, encoding, message):
    with pytest.raises(UserError, match=message):
        add_text(name, text, encoding, **EN_DE)


@pytest.fixture
def add_locales(tmp_path, add):
    def run(source, target, names=("app_en.json", "app_de.json"), **settings):
        for name, document in zip(names, (source, target), strict=True):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(json.dumps(document, indent=1))
        return add(*names, **settings)

    return run


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ({"a": "one", "b": "two"}, {"b": "zwei", "a": "eins"}),
        ({"m": {"a": "one", "description": "two"}, "n": 1}, {"m.description": "zwei", "m.a": "eins", "n": 1}),
        ({"list": ["one", "two"]}, {"list": ["eins", "zwei"]}),
        ({"en": {"a": "one", "b": "two"}}, {"de": {"a": "eins", "b": "zwei"}}),
        ({"@@locale": "en", "a": "one", "@a": {"x": "y"}, "b": "two"}, {"@@locale": "de", "a": "eins", "b": "zwei"}),
        (
            {"a": {"message": "one", "description": "A number"}, "b": {"message": "two"}},
            {"a": {"message": "eins", "description": "A number"}, "b": {"message": "zwei"}},
        ),
        (
            [{"id": "a", "translation": "one"}, {"id": "b", "translation": "two"}],
            [{"id": "b", "translation": "zwei"}, {"id": "a", "translation": "eins"}],
        ),
    ],
    ids=["flat", "nested", "list", "rooted", "arb", "extension", "records"],
)
def test_locale_files_are_joined_by_key(add_locales, source, target):
    found = add_locales(source, target)
    assert (found.rows, found.train["skipped"]) == ([("one", "eins"), ("two", "zwei")], {})
    assert (found.entry["from"], found.entry["to"]) == ("en", "de")


def test_what_two_locales_do_not_share_is_counted(add_locales):
    source, target = {"a": "one", "b": "x", "c": "y", "l": ["p", "q"]}, {"a": "eins", "b": None, "d": "z", "l": ["Q"]}
    found = add_locales(source, target, ("en/common.json", "pt-BR/common.json"))
    assert (found.rows, found.entry["to"]) == ([("one", "eins")], "pt-BR")
    assert found.train["skipped"] == {"no translation": 3, "no text": 1, "lists of different lengths": 1}
    with pytest.raises(UserError, match="share no key"):
        add_locales({"a": "one"}, {"b": "zwei"})
    with pytest.raises(UserError, match="not a locale file"):
        add_locales([{"en": "one"}], [{"en": "two"}])
