import io
from pathlib import Path

import numpy as np
from PIL import Image

from tests.evaluation.projects import add_run, points, produce
from textmill.evaluation import plots
from textmill.evaluation.canvas import split_panels
from textmill.evaluation.findings import readable
from textmill.evaluation.pixels import row_picture


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))


def test_pieces_read_as_words():
    pieces = ["<sos>", "▁Die", "▁T", "aschen", "▁", "12", "", ".", "<eos>"]
    assert readable(pieces) == ["(start)", "Die", "T", "-aschen", "␣", "12", "", ".", "(end)"]
    assert readable(["two", "words", " "]) == ["two", "words", "␣"]


def test_a_row_is_drawn_in_the_models_shape():
    assert pixels(row_picture("0,16,,16", None))[..., 0].tolist() == [[255, 0], [255, 0]]
    assert pixels(row_picture("9,0,0,0,0,9", [3, 1, 2])).tolist() == [[[255, 0, 0], [0, 0, 255]]]
    assert pixels(row_picture("1,1,1,1", [2, 2, 1])).shape == (2, 2, 3)
    assert row_picture("1,2,3", None) is row_picture(",,,", None) is row_picture("1", 5) is None


def test_an_image_models_mistakes_are_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = [*points(16, 8, 1), (*[2] * 15, 3, "low")]
    add_run("r", "conv2d", points(16, 100, 0), test)
    produce("r")
    assert 'class="pixels" alt="2,2,' in Path("results/r/report.html").read_text(encoding="utf-8")


def test_a_translators_curves_show_its_chrf_and_come_apart_for_a_phone():
    history = [{"epoch": at, "valid_loss": 1 / at, "valid_accuracy": 0.5, "valid_chrf": 20.0 * at} for at in (1, 2)]
    picture = plots.learning_curves(history, 2)
    assert picture == plots.learning_curves([{k: v for k, v in row.items() if "acc" not in k} for row in history], 2)
    panels = list(map(pixels, split_panels(picture)))
    assert len(panels) == 2
    assert np.array_equal(np.hstack(panels), pixels(picture))
