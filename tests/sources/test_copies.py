import csv
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.evaluation.learned import Learned
from textmill.evaluation.overlap import TrainRows
from textmill.files import read_json
from textmill.runtime.schema import Schema
from textmill.sources.copies import undisguised

WIDE = {point: point + 0xFEE0 for point in range(0x21, 0x7F)}
DISGUISES = [
    str.upper,
    str.title,
    "{}.".format,
    "{} ?!".format,
    "{}…".format,
    "{}。".format,
    '"{}"'.format,
    "« {} »".format,
    "\u200b{}".format,
    lambda text: text.replace("'", "\N{RIGHT SINGLE QUOTATION MARK}"),
    lambda text: text.replace("'", "\N{ACUTE ACCENT}"),
    lambda text: text.replace(", ", " ,"),
    lambda text: text.translate(WIDE),
]


@pytest.fixture
def split(tmp_path, run_fetch):
    def run(rows, **entry):
        names = [f"x{at}" for at in range(len(rows[0]) - 1)]
        with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([[*names, "label"], *rows])
        columns = {"text": "x0"} if isinstance(rows[0][0], str) else {"features": names}
        return run_fetch(train="t.csv", label="label", **columns, **entry)

    return run


def seen(result):
    """The share of the held-out rows whose input is in train."""
    known, held_out = set(undisguised([text for text, _ in result.train])), result.valid + result.test
    return sum(undisguised([text])[0] in known for text, _ in held_out) / len(held_out)


def sentence(rng, words=10):
    return "it's, " + " ".join("".join(rng.choices("abcdefgh", k=5)) for _ in range(words))


@settings(derandomize=True, deadline=None)
@given(st.from_regex(r"[a-zé한][a-zé한0-9', ]{0,20}", fullmatch=True), st.lists(st.sampled_from(DISGUISES), max_size=3))
def test_no_disguise_hides_a_text(text, disguises):
    disguised = text
    for disguise in disguises:
        disguised = disguise(disguised)
    assert undisguised([disguised]) == undisguised([text])


@pytest.mark.parametrize(
    "texts",
    [
        ("1.5 kg", "15 kg"),
        (":)", ":("),
        ("C++", "C"),
        ("C#", "C"),
        ("great :)", "great :("),
        ("-5 degrees", "5 degrees"),
        ("ok 👍", "ok 👎"),
        ("कम", "काम"),
    ],
)
def test_different_texts_stay_different(texts):
    assert len(set(undisguised(texts))) == 2


@pytest.mark.parametrize(("words", "exact"), [(1, 1), (4, 1), (10, 1), (10, 20)])
def test_copies_of_a_text_stay_in_one_split(split, words, exact):
    rng = random.Random(0)
    texts = [(sentence(rng, words), rng.choice("ab")) for _ in range(60)]
    assert seen(split([(hide(text), label) for text, label in texts for hide in DISGUISES] * exact)) == 0


def test_short_replies_are_shared_out_among_long_texts_that_are_not(split):
    rng = random.Random(0)
    replies = {"ok": 200, "Thanks!": 40, "네": 40, "thank you very much for your help": 40}
    rows = [(text, "a") for text, count in replies.items() for _ in range(count)]
    result = split(rows + [(sentence(rng), rng.choice("ab")) for _ in range(300)] * 2)
    train, test = (Counter(text for text, _ in rows) for rows in (result.train, result.test))
    assert train.keys() & test.keys() == replies.keys()
    assert all(0.5 < train[text] / count < 0.9 for text, count in replies.items())


@pytest.mark.parametrize("long_texts", [0, 400])
def test_replies_with_other_spellings_beside_them_are_shared_out(split, long_texts):
    rng = random.Random(0)
    rows = [(text, reply) for reply in ("ok", "thanks", "no") for text in [reply] * 30 + [reply.title(), f"{reply}!"]]
    result = split(rows + [(sentence(rng), "ok") for _ in range(long_texts)])
    assert {"ok", "thanks", "no"} <= {text for text, _ in result.train} & {text for text, _ in result.test}


@pytest.mark.parametrize("forms", [(str, str), (str, str, str.upper, "{}!".format)])
def test_the_short_texts_of_a_duplicated_file_stay_together(split, forms):
    assert seen(split([(form(f"text {number}"), number % 2) for number in range(300) for form in forms])) == 0


def test_a_class_of_a_few_stock_texts_keeps_them_all_in_train(split):
    rng = random.Random(0)
    assert seen(split([(sentence(rng), number % 3) for number in range(6)] * 40)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_rare_combinations_of_flags_reach_train(split, seed):
    rng = random.Random(seed)
    flags = [tuple(int(rng.random() < 0.1) for _ in range(8)) for _ in range(1500)]
    result = split([(*row, sum(row) % 2) for row in flags], seed=seed)
    repeated = {",".join(map(str, row)) for row, count in Counter(flags).items() if count > 2}
    assert repeated <= {text for text, _ in result.train}
    assert len(result.test) == 225 and seen(result) > 0.95


def test_ratings_are_split_as_at_random(split):
    rng = random.Random(0)
    ratings = [rng.choices(range(1, 6), k=4) for _ in range(1000)]
    by_chance = 1 - (1 - 1 / 5**4) ** 700
    assert seen(split([(*row, int(sum(row) > 12)) for row in ratings])) == pytest.approx(by_chance, abs=0.1)


@pytest.mark.parametrize(("width", "values", "copies"), [(2, 10**6, 4), (5, 10**6, 15), (24, 2, 4)])
def test_copies_of_detailed_rows_stay_in_one_split(split, width, values, copies):
    rng = random.Random(0)
    assert seen(split([(*rng.choices(range(values), k=width), rng.choice("ab")) for _ in range(200)] * copies)) == 0


LONG = [f"ticket {number} is a long complaint about a parcel that never came" for number in range(70)]


def with_amounts(tmp_path, run_fetch, texts, times=1):
    rows = [f"{text},{number}.25,{'abc'[number // 2 % 3]}\n" for number, text in enumerate(texts)]
    (tmp_path / "t.csv").write_text("text,amount,label\n" + "".join(rows * times))
    found = run_fetch(train="t.csv", text="text", features="amount", label="label")
    return [[row for row, _ in split] for split in (found.train, found.test)]


def test_copies_of_a_text_stay_together_whatever_their_features(tmp_path, run_fetch):
    splits = with_amounts(tmp_path, run_fetch, LONG + LONG + [text.upper() for text in LONG])
    train, test = ({row.lower().partition("\t")[0] for row in rows} for rows in splits)
    assert len(test) >= 9 and train.isdisjoint(test)


@pytest.mark.parametrize("texts", [["ok", "no", "thanks", ""], LONG[:4]])
@pytest.mark.parametrize("times", [1, 2])
def test_common_texts_beside_features_reach_every_split_but_whole_copies_do_not(tmp_path, run_fetch, texts, times):
    train, test = with_amounts(tmp_path, run_fetch, texts * 100, times)
    assert all({row.partition("\t")[0] for row in rows} == set(texts) for rows in (train, test))
    assert len(test) == pytest.approx(60 * times, abs=4) and set(train).isdisjoint(test)


def test_a_text_counts_as_seen_with_other_features(tmp_path, read):
    read("text,amount,label\nthe parcel,1,a\nthe parcel,2,b\n,3,a\n", text="text", features="amount", label="label")
    folder = tmp_path / "out" / "0"
    train = TrainRows.read([folder / "train.parquet"], Schema(**read_json(folder / "schema.json")))
    Learned.read({"key": "k", "params": {"train": {}}}, folder).save(tmp_path / "learned.npz")
    for rows in train, Learned.load(tmp_path / "learned.npz"):
        assert rows.holds(["The parcel!\t9", "a letter\t1", "\t3", "\t4"]).tolist() == [True, False, True, False]
    assert train.conflicting == 0
