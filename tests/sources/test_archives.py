import bz2
import io
import json
import lzma
import tarfile
import zipfile

import pytest

from textmill.errors import UserError
from textmill.sources.fetch import parse_source
from textmill.sources.table import open_table

TL = {"text": "text", "label": "label"}
STRAYS = dict.fromkeys(
    ["__MACOSX/._rows.csv", ".DS_Store", "Thumbs.db", "~$rows.xlsx", "README.md", "LICENSE"], b"\0\5"
)


def rows(word, count=12):
    return [(f"{word} {n}", "ab"[n % 2]) for n in range(count)]


def table(word):
    return "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows(word))


def classes(top, word):
    return {f"{top}{label}/{n:02}": text for n, (text, label) in enumerate(rows(word))}


@pytest.fixture(params=["set", "set.zip", "set.tar.gz"])
def pack(request, tmp_path):
    """Saves files as a folder or an archive, and gives its name."""
    path = tmp_path / request.param

    def save(files):
        files = {name: body.encode() if isinstance(body, str) else body for name, body in files.items()}
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, body in files.items():
                    archive.writestr(name, body)
        elif path.suffix:
            with tarfile.open(path, "w:gz") as archive:
                for name, body in files.items():
                    info = tarfile.TarInfo(f"./{name}")
                    info.size = len(body)
                    archive.addfile(info, io.BytesIO(body))
        else:
            for name, body in files.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(body)
        return request.param

    return save


def test_the_one_file_with_the_columns_is_read(pack, add):
    others = {"docs/a.txt": "Notes", "code/b.py": "pass", "data/classes.txt": "a\nb", "cover.png": b"\x89PNG"}
    assert add(pack({**STRAYS, **others, "data/rows.csv": table("t")}), **TL).rows == rows("t")


def test_a_choice_of_files_is_the_users(pack, add):
    name = pack({"x/may.csv": table("may"), "x/june.csv": table("june")})
    with pytest.raises(UserError, match=r"'x/june.csv', 'x/may.csv' all hold these columns.*--member"):
        add(name, **TL)
    assert add(name, **TL, member="may.csv").rows == rows("may")
    with pytest.raises(UserError, match=r"no member 'july.csv'; it holds 'x/june.csv'"):
        add(name, **TL, member="july.csv")


def test_files_named_for_splits_are_those_splits(tmp_path, pack, add):
    name = pack({"train.csv": table("train"), "dev.csv": table("dev"), "test.csv": "id,text\n1,a\n"})
    found = add(name, **TL)
    assert found.rows == rows("train") + rows("dev") and (found.valid["carved"], found.test["carved"]) == (False, True)
    assert found.train["warnings"][0].startswith('a file is not used. test.csv: no column "label"')
    (tmp_path / "own.csv").write_text(table("own"))
    assert add(name, **TL, test="own.csv").rows[-12:] == rows("own")
    with pytest.raises(UserError, match="holds the splits"), open_table(tmp_path / name, ["text"]):
        pass


def test_a_fault_names_the_member_and_its_line(pack, add):
    with pytest.raises(UserError, match=r"set[.\w]*.rows\.csv: line 14 has more fields"):
        add(pack({"rows.csv": table("t") + "a,b,c\n"}), **TL)


def test_files_named_for_two_languages_pair_up(pack, add):
    files = {"Books.de-en.de": "eins\nzwei\n", "Books.de-en.en": "one\ntwo\n", "Books.de-en.ids": "1\n2\n", **STRAYS}
    assert add(pack(files), **{"from": "en", "to": "de"}).rows == [("one", "eins"), ("two", "zwei")]


def test_a_folder_for_each_class(pack, add):
    extras = {"a/.DS_Store": b"\0", "a/desktop.ini": "[x]", "b/scan.pdf": b"%PDF", "b/empty.txt": "", "notes.txt": "n"}
    extras |= {"Café, tea/2024/1.txt": "\ufefftwo\r\nlines\r\n", "README.TXT": "r"}
    found = add(pack({**classes("top/", "t"), **{f"top/{name}": body for name, body in extras.items()}, **STRAYS}))
    assert sorted(found.rows) == sorted([*rows("t"), ("two lines", "Café, tea")])
    assert found.train["skipped"] == {"a file that is not plain text": 1, "no text": 1, "no class folder": 1}
    assert (found.entry["label"], found.entry["id"]) == ("label", "file")
    assert not [name for name in found.copies if "DS_Store" in name]


@pytest.mark.parametrize("names", [("train", "test"), ("news-bydate-train", "news-bydate-test")])
def test_class_folders_within_splits(pack, add, names):
    extras = {f"{names[0]}/unsup/1.txt": "u", f"{names[0]}/urls_a.txt": "u", "words.vocab": "w"}
    found = add(pack({**classes(f"{names[0]}/", "train"), **classes(f"{names[1]}/", "test"), **extras}))
    assert sorted(found.rows) == sorted(rows("train") + rows("test"))
    assert (found.test["classes"], found.test["carved"]) == ({"a": 6, "b": 6}, False)
    assert found.train["skipped"] == {"no label": 1, "no class folder": 1}


def test_folders_beside_the_splits_are_no_classes(pack, add):
    found = add(pack({**classes("train/", "t"), "test/1.txt": "unlabelled", "docs/a.txt": "d", "code/a.py": "c"}))
    assert sorted(found.rows) == sorted(rows("t")) and "'code', 'docs', 'test'" in found.train["warnings"][0]


def test_a_faulty_train_file_is_not_replaced_by_the_test_file(pack, add):
    with pytest.raises(UserError, match=r"train\.csv: line 2 is not UTF-8"):
        add(pack({"train.csv": table("é").encode("cp1252"), "test.csv": table("t")}), **TL)


def test_a_class_may_be_called_training_and_a_split_is_no_class(pack, add):
    files = {f"{label}/{n}.txt": f"{label} {n}" for label in ("training", "test", "payroll") for n in range(4)}
    assert {label for _, label in add(pack(files)).rows} == {"training", "test", "payroll"}


def test_a_folder_for_each_split_holds_tables(pack, add):
    found = add(pack({"train/rows.txt": table("train"), "test/rows.txt": table("test")}), **TL)
    assert found.rows == rows("train") + rows("test")


def test_a_class_file_in_another_encoding_is_named(pack, add):
    name = pack({**classes("", "t"), "a/price.txt": "£5".encode("cp1252"), "b/price.txt": "£6"})
    with pytest.raises(UserError, match=r"price\.txt: line 1 is not UTF-8.*--encoding"):
        add(name)
    assert {("£5", "a"), ("£6", "b")} < set(add(name, encoding="cp1252").rows)


def test_a_stored_archive_or_folder_is_fetched(tmp_path, pack, run_fetch):
    entry = {"kind": "files", "folder": str(tmp_path), "train": pack(classes("", "t")), "id": "file", **TL}
    parse_source("s", entry).check_files("s")
    train = run_fetch(**entry).columns["train"]
    assert train["id"] == [
        f"{label}/{int(text[2:]):02}" for text, label in zip(train["input"], train["target"], strict=True)
    ]


def test_limits(monkeypatch, pack, add):
    name = pack(classes("", "t"))
    if name != "set":
        monkeypatch.setattr("textmill.sources.formats.archives.MAX_UNPACKED", 20)
        with pytest.raises(UserError, match="unpacks to more than the limit of 20 bytes"):
            add(name)
    monkeypatch.setattr("textmill.sources.formats.archives.MAX_FILES", 2)
    with pytest.raises(UserError, match="more than the limit of 2 files"):
        add(name)


def test_no_member_is_written_under_its_own_name(tmp_path, add):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("../escaped.csv", table("x"))
        archive.writestr("data\\rows.csv", table("t"))
    assert add("t.zip", **TL).rows == rows("t") and not list(tmp_path.parent.glob("escaped*"))


@pytest.mark.parametrize(("ending", "compress"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_other_compressions(read, ending, compress):
    assert read(compress(table("t").encode()), f"t.csv.{ending}").train == rows("t")
    for damaged in compress(table("t").encode())[:-9], b"text,label\n":
        with pytest.raises(UserError, match="is not a whole"):
            read(damaged, f"t.csv.{ending}")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda whole: whole[:-30], "not a whole zip file"),
        (lambda whole: whole.replace(b"t 3", b"t 4"), "Bad CRC"),
        (lambda whole: whole.replace(b"\x14\x03\x14\x00\x00", b"\x14\x03\x14\x00\x01"), "it has a password"),
    ],
)
def test_a_damaged_or_locked_zip_is_refused(read, change, message):
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        info = zipfile.ZipInfo("rows.csv")
        info.create_system = 3
        archive.writestr(info, table("t"))
    with pytest.raises(UserError, match=message):
        read(change(whole.getvalue()), "t.zip")


def test_no_table_is_lost_in_silence(pack, add):
    files = {"jan.csv": table("jan"), "teams.json": '[{"team": "a"}]'}
    assert add(pack(files), **TL).train["warnings"][0].startswith("a file is not used. teams.json")
    name = pack(files | {"feb.json": '[{"body": "late", "label": "a"}]'})
    with pytest.raises(UserError, match=r"feb\.json.*no column \"text\".*'jan\.csv' with --member"):
        add(name, **TL)
    assert add(name, **TL, member="jan.csv").rows == rows("jan")


@pytest.mark.parametrize(("origin", "to", "side"), [("en", "de", 0), ("de", "en", 1)])
def test_a_locale_files_folder_gives_its_language(tmp_path, add, run_fetch, origin, to, side):
    words = "one", "eins"
    for code, word in zip(("en", "de"), words, strict=True):
        (tmp_path / code).mkdir()
        (tmp_path / code / "common.json").write_text(json.dumps({f"k{n}": f"{word} {n}" for n in range(20)}))
    found = add("en/common.json", "de/common.json", **{"from": origin, "to": to})
    for name, file in found.copies.items():
        (copy := tmp_path / "german" / name).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
    fetched = run_fetch(**found.entry | {"folder": str(tmp_path / "german")})
    assert {text.split()[0] for text, _ in found.rows + fetched.train} == {words[side]}
