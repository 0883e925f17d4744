"""Figures that come out as the same bytes every time, and users' text in them as it was typed."""

import io
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from textmill.evaluation.findings import shortened

DPI = 110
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
    margins = {"left": 0.7 / (width * count), "right": 1 - 0.15 / (width * count), "wspace": 0.85 / (width - 0.85)}
    return figure, figure.subplots(1, count, gridspec_kw=margins | {"bottom": 0.5 / height, "top": 1 - 0.35 / height})


def blank(width: float, height: float) -> Figure:
    _set_style()
    return Figure((width, height), DPI)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    FigureCanvasAgg(figure).print_png(buffer, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def drawable(texts: Sequence[str], most: int = 32) -> list[str]:
    """Texts for the figures made from now on. One that no installed font can draw becomes its number, as `#3`."""
    _set_style()
    short = [shortened(text.replace(" ", "␣") if text.isspace() else text, most) for text in texts]
    missing = _add_fonts(set("".join(short)))
    return [text if missing.isdisjoint(text) else f"#{number}" for number, text in enumerate(short, 1)]


def _add_fonts(characters: set[str]) -> set[str]:
    """Add fallback fonts for these characters, and return those that are still missing."""
    families = matplotlib.rcParams["font.family"]
    for family in families:
        characters = _lacking(font_manager.findfont(font_manager.FontProperties(family=[family])), characters)
    for path in _system_fonts() if characters else ():
        with suppress(RuntimeError, NotImplementedError, OSError):  # Not every font file is one that scales.
            if (left := _lacking(path, characters)) != characters:
                font_manager.fontManager.addfont(path)  # Matplotlib's own list misses fonts installed after it.
                families.append(font_manager.get_font(path).family_name)
                characters = left
        if not characters:
            break
    return characters


def _lacking(path: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {character for character in characters if not font.get_char_index(ord(character))}


@cache
def _system_fonts() -> list[str]:
    paths = [path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower()]
    return sorted(paths, key=lambda path: ("Regular" not in path, "Sans" not in path, path))


@cache
def _set_style() -> None:
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
