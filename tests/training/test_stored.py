"""Models that earlier releases saved, one folder for each format, must go on giving the same answers."""

from pathlib import Path

import pytest

import textmill
from textmill.files import read_json
from textmill.runtime.bundle import FORMAT
from textmill.runtime.kinds import BUILT_IN

STORED = Path(__file__).parent / "stored"


def test_the_current_format_is_stored():
    assert {folder.name for folder in (STORED / f"format-{FORMAT}").iterdir()} == set(BUILT_IN)


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/*")), ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_model_answers_as_it_did(folder):
    texts, answers, scores = zip(*read_json(folder / "answers.json"), strict=True)
    predictions = textmill.load(folder).rank(texts)
    assert tuple(one.text for one in predictions) == answers
    assert [one.score for one in predictions] == pytest.approx(scores, abs=1e-3)
