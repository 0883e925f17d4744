import os
import subprocess
import sys
from pathlib import Path

import matplotlib
from fontTools.ttLib import TTFont

DRAW = """
import hashlib, numpy
from textmill.evaluation.findings import Heatmap
from textmill.evaluation.plots import heatmap
labels = ["plain", "\\N{MATHEMATICAL SCRIPT CAPITAL A}"]
print(hashlib.sha256(heatmap(Heatmap("a", "b", ("c", "d"), labels, labels, numpy.eye(2), numpy.eye(2)))).hexdigest())
"""


def test_installed_fonts_change_no_picture(tmp_path):
    """This font has a letter that Matplotlib's own lacks, and also goes by that one's name."""
    font = TTFont(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"))
    for record in font["name"].names:
        if record.nameID in (1, 4):
            record.string = "DejaVu Sans"
    (tmp_path / "with/fonts").mkdir(parents=True)
    font.save(tmp_path / "with/fonts/mine.ttf")
    homes = [
        {"XDG_DATA_HOME": str(tmp_path / name), "MPLCONFIGDIR": str(tmp_path / name)} for name in ("with", "without")
    ]
    first, second = (subprocess.check_output([sys.executable, "-c", DRAW], env=os.environ | home) for home in homes)
    assert first == second
