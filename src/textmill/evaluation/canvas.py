"""Figures that come out as the same bytes every time, and users' text in them as it was typed."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from textmill.evaluation.findings import shortened

DPI = 110
_PANELS = "Panels"
_STYLE = {
    "text.parse_math": False,  # Or a label with two dollar signs would be read as a formula.
    "font.family": ["DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 8,
}


def panels(count: int = 1, width: float = 4.4, height: float = 3.6) -> tuple[Figure, Any]:
    """A row of axes with fixed margins, because measuring them would draw the figure twice."""
    figure = blank(width * count, height)
    figure.set_label(str(count))
    margins = {"left": 0.7 / (width * count), "right": 1 - 0.15 / (width * count), "wspace": 0.85 / (width - 0.85)}
    return figure, figure.subplots(1, count, gridspec_kw=margins | {"bottom": 0.5 / height, "top": 1 - 0.35 / height})


def blank(width: float, height: float) -> Figure:
    _set_style()
    return Figure((width, height), DPI)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    metadata = {"Software": None, _PANELS: figure.get_label() or None}
    FigureCanvasAgg(figure).print_png(buffer, metadata=metadata, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def split_panels(picture: bytes) -> list[bytes]:
    """A PNG file for each of a row of `panels`, so that a narrow page can put one under another."""
    whole = Image.open(io.BytesIO(picture))
    if (count := int(whole.info.get(_PANELS, 1))) == 1:
        return [picture]
    parts = [io.BytesIO() for _ in range(count)]
    for at, part in enumerate(parts):
        box = whole.width * at // count, 0, whole.width * (at + 1) // count, whole.height
        whole.crop(box).save(part, "png", compress_level=3)
    return [part.getvalue() for part in parts]


def drawable(texts: Sequence[str], most: int = 32) -> list[str]:
    """One that Matplotlib's own font cannot draw becomes its number, as `#3`. Other fonts differ between machines."""
    font = font_manager.get_font(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    short = [shortened(text.replace(" ", "␣") if text.isspace() else text, most) for text in texts]
    return [
        text if all(font.get_char_index(ord(character)) for character in text) else f"#{number}"
        for number, text in enumerate(short, 1)
    ]


@cache
def _set_style() -> None:
    matplotlib.rcdefaults()
    fonts = font_manager.fontManager  # An installed DejaVu Sans may be another version than Matplotlib's.
    fonts.ttflist = [font for font in fonts.ttflist if Path(font.fname).is_relative_to(matplotlib.get_data_path())]
    matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
