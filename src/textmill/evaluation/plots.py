"""The pictures of an evaluation, each as a PNG file's bytes."""

import unicodedata

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from textmill.evaluation.canvas import blank, drawable, panels, png
from textmill.evaluation.findings import SCALE, Heatmap
from textmill.evaluation.ranking import GRID, Curve

_UNIT = (-0.02, 1.02)
_MOST_NAMED = 8
_SCALE_INCHES = 1.4


def learning_curves(history: list[dict[str, float]], best_epoch: int) -> bytes:
    losses = [name for name in history[0] if name.endswith("loss")]
    others = [name for name in history[0] if name not in (*losses, "epoch")]
    others.sort(key=lambda name: name != "valid_chrf")  # A translator's other figures are per token.
    groups = [losses, others[:1]] if others else [losses]
    figure, _ = panels(len(groups))
    epochs = [row["epoch"] for row in history]
    for axes, names in zip(figure.axes, groups, strict=True):
        for name in names:
            axes.plot(epochs, [row[name] for row in history], marker="." if len(epochs) < 40 else "", label=name)
        axes.axvline(best_epoch, color="grey", linestyle=":", label="kept epoch")
        axes.set(xlabel="Epoch", title="Loss" if names is losses else "Validation")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.legend(loc="upper right" if names is losses else "lower right")
    return png(figure)


def roc(curves: list[tuple[str, Curve]], area: float) -> bytes:
    lines = [(name, curve.true_rate) for name, curve in curves]
    return _class_lines(lines, f"ROC, area {area:.3f}", "False positive rate", "True positive rate", "lower right")


def precision_recall(curves: list[tuple[str, Curve]], average: float) -> bytes:
    lines = [(name, curve.precision) for name, curve in curves]
    return _class_lines(lines, f"Precision and recall, average {average:.3f}", "Recall", "Precision", "lower left")


def calibration(bins: np.ndarray, error: float) -> bytes:
    figure, axes = panels()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    claimed, reached, share = bins.T
    axes.scatter(claimed, reached, s=4 + 300 * share)
    axes.set(
        title=f"Calibration, error {error:.3f}",
        xlabel="Probability of the answer; larger dots hold more rows",
        ylabel="Share that was right",
    )
    return png(figure)


def heatmap(shown: Heatmap) -> bytes:
    rows, columns = map(drawable, shown.labels)
    cell = float(np.clip(6 / max(shown.values.shape), 0.11, 0.7))  # In inches, as are the margins.
    size = min(9.0, cell * 56)
    upright = _width(columns, size) < cell * 0.95
    left, bottom = _width(rows, size) + 0.5, (0.15 if upright else _width(columns, size)) + 0.5
    right = left + cell * len(columns)
    width, height = max(right + 0.95, 3), bottom + max(cell * len(rows), _SCALE_INCHES) + 0.4
    figure = blank(width, height)
    axes = figure.add_axes((left / width, bottom / height, cell * len(columns) / width, cell * len(rows) / height))
    axes.pcolormesh(np.sqrt(shown.shades), cmap="Blues", vmin=0, vmax=1)
    axes.set_axis_off()  # Plain texts draw several times faster than ticks.
    axes.invert_yaxis()
    for row, text in enumerate(rows):
        axes.text(-0.05 / cell, row + 0.5, text, size=size, ha="right", va="center")
    for column, text in enumerate(columns):
        axes.text(
            column + 0.5, len(rows) + 0.05 / cell, text, size=size, ha="center", va="top", rotation=0 if upright else 90
        )
    if shown.counts and len(rows) <= 20:
        for row, column in np.argwhere(shown.values).tolist():
            colour = "white" if shown.shades[row, column] > 0.35 else "black"
            axes.text(
                column + 0.5, row + 0.5, shown.values[row, column], size=8, color=colour, ha="center", va="center"
            )
    _scale(figure, right + 0.15, height - 0.4, "Share of the row" if shown.counts else "Weight")
    box = axes.get_position()
    figure.text(0.1 / width, (box.y0 + box.y1) / 2, shown.axes[0], rotation=90, va="center")
    figure.text((box.x0 + box.x1) / 2, 0.1 / height, shown.axes[1], ha="center")
    figure.text((box.x0 + box.x1) / 2, 1 - 0.28 / height, shown.title, size=10, ha="center")
    return png(figure)


def _scale(figure: Figure, left: float, top: float, title: str) -> None:
    """What a heatmap's shades stand for. Its corner is given in inches."""
    width, height = figure.get_size_inches()
    axes = figure.add_axes((left / width, (top - _SCALE_INCHES) / height, 0.12 / width, _SCALE_INCHES / height))
    steps = np.linspace(0, 1, 33)
    axes.pcolormesh([0, 1], steps, steps[1:, None], cmap="Blues", vmin=0, vmax=1)
    axes.set_axis_off()
    for share in SCALE:
        axes.text(1.4, share**0.5, f"{share:.0%}", size=7, va="center")
    axes.text(5, 0.5, title, size=8, rotation=90, va="center")


def _class_lines(lines: list[tuple[str, np.ndarray]], title: str, xlabel: str, ylabel: str, corner: str) -> bytes:
    named = len(lines) <= _MOST_NAMED
    names = [name for name, _ in lines] if named else [f"mean of {len(lines):,} classes"]
    figure, axes = panels()
    heights = [line for _, line in lines]
    if not named:
        faint = [np.column_stack([GRID, line]) for line in heights[:: -(-len(heights) // 100)]]
        axes.add_collection(LineCollection(faint, colors="0.85", linewidths=0.6))
        heights = [np.mean(heights, axis=0)]
    axes.legend([axes.plot(GRID, line)[0] for line in heights], names, loc=corner)
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel, xlim=_UNIT, ylim=_UNIT)
    return png(figure)


def _width(texts: list[str], size: float) -> float:
    """Roughly, of the widest text, in inches."""

    def ems(character: str) -> float:
        return 1.0 if unicodedata.east_asian_width(character) in "WF" else 0.75 if character.isupper() else 0.6

    return max(sum(map(ems, text)) for text in texts) * size / 72
