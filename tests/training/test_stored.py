"""Models that earlier releases saved, one folder for each format, must go on giving the same answers."""

import pytest

import textmill
from tests.training.store_bundles import STORED
from textmill.files import read_json
from textmill.runtime.bundle import FORMAT, open_bundle
from textmill.runtime.kinds import BUILT_IN


def test_the_current_format_is_stored():
    stored = {folder.name for folder in STORED.glob(f"format-{FORMAT}/*")}
    assert stored == set(BUILT_IN), "run `python -m tests.training.store_bundles`"


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/*")), ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_model_answers_as_it_did(folder):
    texts, answers, scores = zip(*read_json(folder / "answers.json"), strict=True)
    predictions = textmill.load(folder).rank(texts)
    assert tuple(one.text for one in predictions) == answers
    in_8_bits = open_bundle(folder).runtime in ("ctranslate2", "encoder")  # Each processor rounds those in its own way.
    assert [one.score for one in predictions] == pytest.approx(scores, abs=0.02 if in_8_bits else 1e-3)
