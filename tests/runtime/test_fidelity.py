"""The predictor around a searcher that translates word by word, with the faults of a real model."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.toys import dataset
from textmill.evaluation.fidelity import lost_and_invented
from textmill.runtime.codecs import subwords
from textmill.runtime.codecs.codec import VocabConfig, load_codec
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.habits import Habits
from textmill.runtime.masking import maskings
from textmill.runtime.schema import Schema
from textmill.runtime.searching import Hypothesis, TranslationSettings
from textmill.runtime.spans import find_spans
from textmill.runtime.translating import TranslationPredictor
from textmill.runtime.unmasking import read_draft
from textmill.tasks.choice import task_of

WORDS = {"the": "der", "dog": "Hund", "cat": "Kater", "sees": "sieht", "big": "große", "three": "drei", "3": "drei"}
SPANS = ["347", "12.50", "%s", "%(who)s", "{name}", "{{n}}", "https://x.org/a_1", "--all", "a_b", "🙂", "<br>", "Łódź"]
SHORTHAND = ["5 MB", "12 kg", "12:30 PM", "3 x 4", "N/A", "OK", "USD", "x"]


def pairs(sentences=1, words=WORDS):
    rng = random.Random(0)
    rows = [[rng.choices([*words, "Rex"], k=rng.randint(1, 3)) for _ in range(sentences)] for _ in range(300)]
    sources = [" ".join(f"The {' '.join(sentence)}." for sentence in row) for row in rows]
    return sources, [" ".join(f"Der {' '.join(words.get(w, w) for w in one)}." for one in row) for row in rows]


class WordByWord:
    """It stops at the first full stop. `fault` changes its list of (source position, word)."""

    longest_source, source_has_sos, hurries = 20, False, False

    def __init__(self, codec, fault):
        self.codec, self.fault, self.read = codec, fault, []

    def aligned(self, ids):
        words = [self.codec.inputs.tokens[token] for token in ids]
        self.read.append(" ".join(words))
        words = words[: words.index(".") + 1] if "." in words else words
        found = [(at, (WORDS | {"The": "Der"}).get(word, word)) for at, word in enumerate(words)]
        return self.fault([one for one in found if one[1] in self.codec.targets.ids]) or [(0, "der")]

    def search(self, sources, settings, top):
        best = [[self.codec.targets.ids[word] for _, word in self.aligned(sources[row])] for row in range(len(sources))]
        more = [self.codec.targets.ids["große"]]
        return [[Hypothesis(more * rank + ids, -1.0 - rank) for rank in range(top)] for ids in best]

    def attend(self, sources, outputs):
        return [
            np.eye(len(sources[row]) + 1)[[at for at, _ in self.aligned(sources[row])][: len(outputs[row])] + [-1] * 9][
                : len(outputs[row]) + 1
            ]
            for row in range(len(sources))
        ]


FAULTS = {
    "none": list,
    "drops": lambda found: [one for one in found if one[1] not in ("Rex", "drei")],
    "repeats": lambda found: [one for one in found for _ in range(1 + (one[1] == "Rex"))],
    "reverses": lambda found: found[::-1],
}
CODEC = dataset(*pairs(), "words")[0]


def translator(fault="none", codec=CODEC):
    return TranslationPredictor(codec, WordByWord(codec, FAULTS[fault]), TranslationSettings())


def test_habits_are_learned_and_saved(tmp_path):
    CODEC.save(tmp_path)
    habits = load_codec(tmp_path).habits
    assert (habits.sentences, habits.copied, habits.numerals["3"][1]) == (1, {"Rex": "word"}, "drei")
    assert habits.model_dump() == CODEC.habits.model_dump()


@pytest.mark.parametrize("codec", [CODEC, replace(CODEC, habits=Habits())], ids=["habits", "format-1"])
@pytest.mark.parametrize("fault", ["none", "drops", "repeats"])
@pytest.mark.parametrize("span", [span for span in SPANS if span != "<br>"])
def test_a_span_stands_between_its_neighbours(codec, fault, span):
    assert translator(fault, codec).predict([f"The dog sees {span} big cat."]) == [
        f"Der Hund sieht {span} große Kater."
    ]


def test_tags_follow_their_words_and_placeholders_keep_their_order():
    outputs = translator("reverses").predict(["The <b>big dog</b> sees", "The %s dog sees %d", "The {a} sees cat"])
    assert outputs == ["sieht <b>Hund große</b> Der", "sieht Hund %s Der %d", "Kater sieht {a} Der"]


def test_an_unknown_mark_follows_the_span_that_it_touched():
    assert translator("reverses").predict(["The dog {a}† cat sees"]) == ["sieht Kater {a}† Hund Der"]


@pytest.mark.parametrize("mark", [": ", "—", " — ", " | ", " • "])
def test_each_side_of_an_unknown_divider_is_translated_alone(mark):
    assert translator("reverses").predict([f"The dog{mark}The cat"]) == [f"Hund Der{mark}Kater Der"]


TEXTS = st.lists(st.sampled_from([*SPANS, "The", "dog", "sees", "cat.", "DOG"]), max_size=40).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(TEXTS, TEXTS, st.sampled_from(list(FAULTS)))
def test_every_candidate_keeps_every_span_once_in_any_batch(text, other, fault):
    predictor = translator(fault)
    alone, (_, batched) = predictor.rank([text], 3)[0], predictor.rank([other, text], 3)
    scores = [candidate.score for candidate in alone.candidates]
    assert alone == batched and [alone.text] == predictor.answer([text])[0] and scores == sorted(scores, reverse=True)
    for candidate in alone.candidates:
        assert [candidate.text.count(span) for span in SPANS] == [text.count(span) for span in SPANS]
        assert lost_and_invented(text, candidate.text, CODEC) == ([], [])


def test_sentences_and_capitals_are_translated_as_they_are_alone():
    outputs = translator().predict(["The dog sees. THE BIG CAT. The Cat Sees The Dog."])
    assert outputs == ["Der Hund sieht. Der große Kater. Der Kater sieht der Hund."]


def test_a_model_of_longer_units_reads_them_whole():
    predictor = translator(codec=dataset(*pairs(sentences=2), "words")[0])
    predictor.predict(["The dog. The cat."])
    assert predictor._searcher.read == ["The dog . The cat ."]


@pytest.mark.parametrize(
    "text", ["4096", " - ", "%s:  %d", "https://x.org\t🙂", "<br/>", "cafe\u0301", "猫", *SHORTHAND]
)
def test_nothing_to_translate_comes_back_byte_for_byte(text):
    assert translator().predict([text]) == [text] and translator().attention(text) is None


def test_a_number_may_be_spelled_as_the_pairs_show():
    assert translator().predict(["The 3 dog sees three cat."]) == ["Der drei Hund sieht drei Kater."]


def test_pairs_that_always_rewrite_numbers_may():
    codec = dataset([str(n) for n in range(50)], ["Hund"] * 50, "characters")[0]
    assert codec.spans("12 %s") == codec.spans("12 %s")[-1:] and codec.habits.rewritten == ("number",)


def test_attention_covers_each_sentence_and_names_the_span():
    attention = translator().attention("The {name} sees. The cat.")
    assert attention.source == ["The", "{name}", "sees", ".", "<eos>", "The", "cat", ".", "<eos>"]
    assert attention.output[:3] == ["Der", "{name}", "sieht"] and np.array_equal(attention.weights, np.eye(9))


@pytest.mark.parametrize(
    ("source", "output", "mended"),
    [
        ("no file", "keine Datei »%s«: {x}", "keine Datei:"),
        ("a_b function", "%sfunktion", "a_b-funktion"),
        ("the --all option", "die Option-%s-Sache", "die Option --all Sache"),
        ("row %d", "% Zeile %d", "Zeile %d"),
        ("58 cats", "3 m", "58 m"),
        ("row %d", "Zeile %u", "Zeile %d"),
        ("58 on tricycles", "Auf Dreirädern drei", "Auf Dreirädern 58"),
    ],
)
def test_a_draft_is_mended(source, output, mended):
    habits = Habits(words=("a",), copied={"%s": "placeholder", "%d": "placeholder"}, numerals={"3": ("three", "drei")})
    assert read_draft(next(maskings(source, find_spans(source), habits)), output, habits).finished(None) == mended


def test_a_stand_in_that_pushes_out_words_is_marked_down():
    whole, pushed = translator(), translator()
    pushed._searcher.fault = lambda found: [one for one in found if one[1] == "Rex"] or found
    first, second = (predictor.rank(["The dog sees {name}."])[0] for predictor in (whole, pushed))
    assert first.score == -1 and second.score < -1


def test_the_report_names_what_was_lost_and_invented():
    found = lost_and_invented("The 3 dog %s %s 58 a_b", "drei %s %d 580 a_b-Hund", CODEC)
    assert found == (["%s", "58"], ["%d", "580"])
    assert lost_and_invented("The 3 dog", "dreizehn Hund", CODEC) == (["3"], [])
    assert lost_and_invented("The 58 cats", "58 m", CODEC) == ([], [])


@pytest.mark.parametrize("language", ["xx", "en"])
def test_words_are_spaced_as_the_targets_are(language):
    targets = [
        "N'est-ce pas à 30 km/h ?",
        "Il dit « oui » : l'e-mail (privé) d'Anne.",
        "It's John's \"e-mail\", isn't it",
    ]
    task, config = task_of(CODEC.schema), TokenizeConfig(kind="words", target_language=language)
    tokens = task.tokenize_targets(targets, config)
    codec = task.fit_codec(config, VocabConfig(min_freq=1), lambda: [["a"] * 3], lambda: [tokens])
    assert [codec.decode(codec.targets.encode([text]).values.tolist()) for text in tokens] == targets


def test_a_column_named_for_a_language_gives_its_code():
    task = task_of(Schema(task="translation", inputs=("English",), target="text_fr-CA"))
    assert task.usual_tokens(["words"], True) == {"kind": "words", "language": "en", "target_language": "fr"}


def test_subwords_from_a_sample_know_every_character(monkeypatch):
    monkeypatch.setattr(subwords, "_SAMPLE_CHARACTERS", 500)
    texts = [*(f"some text {chr(0x4E00 + row)}" for row in range(200)), "a " * 3000 + "ß"]
    learned = subwords.learn_subwords(lambda: [texts], None, lowercase=False)
    assert learned.unknown not in learned.encode(texts).values
