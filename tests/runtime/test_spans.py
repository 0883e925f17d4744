import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.runtime.habits import Habits
from textmill.runtime.normalize import normalize
from textmill.runtime.recasing import recase, unaccented
from textmill.runtime.spans import find_spans
from textmill.runtime.splitting import halve, split_sentences

SPANS = r"""
    7 347 12.50 1,000,000 -3 .5 10:30 2024-01-31 50% $5.99 3rd 1.2.3 v2.0 0x1F ½ ٣٤ 10km
    %s %d %5d %-10s %+.2f %06.3f %.*s %lld %zu %#x %1$s %2$.1f %@ %% %1 %(name)s %(count)05d %PATH% %d%% %s.%s %02d:%02d
    {} {0} {name} {{name}} {x:>{width}} {{{raw}}} ${HOME} $HOME $(CC) %{count} {w}x{h} :user
    https://example.org/a_1?b=2&c=%20#d www.example.org http://x.org/A_(b) ada.l+x@example.co.uk example.org/docs
    -v --dry-run --color=auto -? user_id _private __init__ x86_64 utf8 UTF-8 file_name.txt notes.txt run() a.b_c
    /usr/local/bin ~/.cache C:\Temp\x src/app.py \quit @ada #tag `ls`
    src/main/app docs/index Ctrl+C Ctrl+Alt+Del C++ C# iPhone getUserName [NAME]
    <b> </b> <br/> <0> &amp; &#39; ** 🙂 👍🏽 👨‍👩‍👧 🇩🇪 ❤️ 1️⃣ Łódź 寿司 € :)
"""
SPACED = ["42.195 km", "-5 °C", "20 m²", "5 p.m.", "12:30 PM", "3 x 4", "+1 (555) 123-4567", "NW1 6XE"]
ASCII = frozenset(map(chr, range(32, 127)))
WORDS = ("a", "the", "man", "dog", "is", "in", "runs", "walks", "new", "York", "BMX", "on", *"stuvwxyzq")
ENGLISH = Habits(words=WORDS, capital_share=1, openers=("a", "the"), abbreviations=("qty",))


@pytest.mark.parametrize("span", [*SPANS.split(), *SPACED, '<a href="x y">', "{{ user.name }}", "% d"])
def test_a_span_is_found_whole(span):
    assert [found.text for found in find_spans(f"put {span} here", ASCII)] == [span]


@pytest.mark.parametrize("span", ["58", "https://example.org/a", "a@b.org", "%s", "--all", "a_b", "/tmp/x", "{a}"])
@pytest.mark.parametrize("frame", ["see {}.", 'see "{}", then', "see ({})", "请看{}吧"])
def test_punctuation_stays_outside(span, frame):
    assert [found.text for found in find_spans(frame.format(span))] == [span]


def test_unknown_capitals_are_a_span_within_ordinary_text():
    assert [found.text for found in find_spans("the DOG has code QWERTY", ASCII, ["dog"])] == ["QWERTY"]


def test_a_known_word_loses_its_unknown_accents():
    assert unaccented("the dóg in Yörk at /dóg", ENGLISH, ASCII) == "the dog in Yörk at /dóg"


def test_ordinary_text_has_none():
    assert find_spans("A well-known man's dog, e.g. mine - and/or yours: it runs (fast) in the U.S.!", ASCII) == []


@pytest.mark.parametrize(
    "unit",
    [
        *("a", "1", "%", "{", "<a ", "a.", "a-", "a@", "_", ". ", '"', "http://", "[", "-", "/a", "! ", "a (", "1."),
        *("aa/", "aA", "AA-", "aa.A", "a •", "1 x ", "+1 ", "alt+"),
    ],
)
def test_time_is_linear(unit):
    started, text = time.process_time(), (unit * 40_000)[:40_000].strip()
    assert "".join(split_sentences(recase(text, Habits(), ASCII), ENGLISH)).lower() == text.lower()
    find_spans(text, "a", WORDS)
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    "marked",
    [
        "A man runs. |A dog walks! |Why? |2 dogs run.",
        "a man runs. |a dog walks.",
        "a man runs . |a dog walks .",
        "Dr. Who and Mrs. J. R. Hartley pay 3.50, i.e. too much, for No. 5 in the U.S. Army.",
        "He lives on Main St. |The dog is in St. Louis at 5 p.m. on Friday.",
        "He wears number 5. |A dog sees qty. Ten of them.",
        "A dog runs. |a man walks. |iPhone users watch.",
        "A man is in a BMW. |Dogs run. |A boy is 5. |Girls play.",
        "A dog runs.|A man walks!|The dog uses System.Console and Dr.Who.",
        "A dog runs 🐶 |A man walks • |The man runs 🐶 in York",
        "It is e.g. a dog with a U.S. flag and approx. five lbs. of food.",
        'A sign says "Stop. Go home." |A man laughs.',
        "Use ALTER TABLE ... ADD instead.",
        "Read https://example.org/a.B?c. |Then %s. |Go. 🙂 |Now.",
        "<p>One.</p>|<p>Two<br>|three</p>",
        "1. |Open it.",
        "他跑了。|她笑了！",
    ],
)
def test_sentences_end_where_a_reader_ends_them(marked):
    assert split_sentences(marked.replace("|", ""), ENGLISH) == marked.split("|")


def test_an_ordinal_before_a_german_noun_ends_nothing():
    text = "Er kommt am 3. Mai, z. B. mit dem Zug."
    assert split_sentences(text, Habits(words=("Mai", "Zug", "mit"))) == [text]


def test_longer_units_are_kept_together_and_even():
    assert split_sentences("Aye. Bee. Cee. Dee.", ENGLISH, 3) == ["Aye. Bee. ", "Cee. Dee."]


@settings(derandomize=True, deadline=None)
@given(st.text('aB .。!"1%s<>', min_size=2, max_size=60).map(normalize).filter(lambda text: len(text) > 1))
def test_cutting_loses_nothing(text):
    for parts in split_sentences(text, ENGLISH), halve(text):
        assert "".join(parts) == text and all(parts)


def test_a_span_is_not_halved():
    assert halve('ab<a href="one two">cd') in [("ab", '<a href="one two">cd'), ('ab<a href="one two">', "cd")]


@pytest.mark.parametrize(
    ("given", "usual"),
    [
        ("A MAN RUNS IN NEW YORK ON A BMX.", "A man runs in new York on a BMX."),
        ("The Man'S Dog Runs In York", "The man's dog runs in York"),
        ("The Man Walks in the Drizzle", "The man walks in the drizzle"),
        ("A man RUNS in NATO.", "A man runs in NATO."),
        ("THE DOG IS {Name} AT https://X.org/A", "The dog is {Name} at https://X.org/A"),
        ("a dog runs", "A dog runs"),
        ("A man walks in New York.", "A man walks in New York."),
        ("BMX", "BMX"),
    ],
)
def test_capitals_become_the_usual_spelling(given, usual):
    assert recase(given, ENGLISH, ASCII) == usual
