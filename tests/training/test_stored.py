"""Models that earlier releases saved, one folder for each format, must go on giving the same answers."""

import pytest

import textmill
from tests.training.store_bundles import STORED
from textmill.files import read_json, write_files
from textmill.runtime.bundle import FORMAT, open_bundle
from textmill.runtime.kinds import BUILT_IN, built_in_file
from textmill.serving.modules import load_model


def test_the_current_format_is_stored():
    stored = {folder.name for folder in STORED.glob(f"format-{FORMAT}/*")}
    assert stored == set(BUILT_IN), "run `python -m tests.training.store_bundles`"


@pytest.mark.parametrize(
    "code",
    ["from textmill.models.conv2d import Conv2d as MODEL", built_in_file("conv2d").read_text()],
    ids=["imported", "copied"],
)
def test_a_kind_of_ones_own_that_builds_on_conv2d_keeps_the_stride_that_it_was_trained_with(code, tmp_path):
    write_files(tmp_path, {"models/conv2d.py": code.encode()})
    bundle = open_bundle(STORED / "format-1/conv2d", tmp_path)
    assert bundle.own_code and load_model(bundle).features[0].stride == (2, 2)


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/*")), ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_model_answers_as_it_did(folder):
    texts, answers, scores = zip(*read_json(folder / "answers.json"), strict=True)
    predictions = textmill.load(folder).rank(texts)
    assert tuple(one.text for one in predictions) == answers
    # Each processor rounds those in its own way.
    in_8_bits = open_bundle(folder).runtime in ("transformer", "ctranslate2", "encoder")
    assert [one.score for one in predictions] == pytest.approx(scores, abs=0.02 if in_8_bits else 1e-3)
