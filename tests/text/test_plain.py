import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.runtime.codecs.plain import PLAIN, normalize_all
from textmill.runtime.normalize import normalize

TRICKY = "ae  \t\n\x1c\x85\xa0\u2028\u3000\u0301\u0323\u1100\u1161\u11a8가é\u212b\ud800🙂"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.one_of(st.text(st.sampled_from(TRICKY), max_size=5), st.text(max_size=5)), max_size=8))
def test_it_is_normalize_for_each_text(texts):
    for many in ["plain"] * 30 + texts, texts + ["plain"] * 30:
        assert normalize_all(many) == [normalize(text) for text in many]


def test_no_plain_character_is_blank_or_joins_the_one_before():
    plain = {chr(point) for first, last in PLAIN for point in range(first, last + 1)}
    parts = (unicodedata.decomposition(chr(point)).split() for point in range(0x30000))
    joining = {chr(int(pair[1], 16)) for pair in parts if len(pair) == 2 and not pair[0].startswith("<")}
    assert not plain & joining
    assert [c for c in plain if c.isspace() or unicodedata.combining(c) or unicodedata.normalize("NFC", c) != c] == [
        " "
    ]
