"""Pictures of a classifier of two features: its decision boundary, and the points as each layer sees them."""

from itertools import compress
from typing import Any

import numpy as np
from matplotlib import colormaps

from textmill.evaluation.canvas import drawable, panels, png
from textmill.evaluation.scorer import Subject
from textmill.runtime.cells import parse_numbers
from textmill.runtime.labelling import LabelPredictor
from textmill.sources.rows import read_column

_POINTS = 800
_STEPS = 160


def plane_pictures(predictor: LabelPredictor, subject: Subject) -> dict[str, bytes]:
    """Both show a sample of the training rows."""
    from textmill.serving.modules import load_model

    train, rows = subject.tokens / "train.parquet", subject.summary["train"]["rows"]
    model: Any = load_model(subject.bundle)
    chosen = np.random.default_rng(0).permutation(rows) < _POINTS
    texts, labels = (list(compress(read_column(train, name), chosen)) for name in ("input", "target"))
    classes = np.array([predictor.labels.index(label) for label in labels])
    pictures = {"boundary": _boundary(predictor, parse_numbers(texts, 2), classes)}
    if layers := model.stages(predictor.codec.encode(texts)):
        figure, _ = panels(len(layers), 3.2, 3.0)
        for axes, (title, points) in zip(figure.axes, layers.items(), strict=True):
            across, up = _flattened(points).T
            axes.scatter(across, up, s=6, c=_colours(classes), linewidths=0)
            axes.set(title=title, xlabel=f"The two main directions of {points.shape[1]}" * (points.shape[1] > 2))
            axes.locator_params(nbins=4)
        pictures["layers"] = png(figure)
    return pictures


def _boundary(predictor: LabelPredictor, points: np.ndarray, classes: np.ndarray) -> bytes:
    points = np.where(np.isnan(points), np.nansum(points, 0) / np.maximum(np.sum(points == points, 0), 1), points)
    low, high = points.min(0), points.max(0)
    margin = np.where(high > low, high - low, np.abs(high) + 1) * 0.08
    xs, ys = np.linspace(low - margin, high + margin, _STEPS).T.tolist()
    regions = np.array([predictor.decide(predictor.probabilities(f"{x},{y}" for x in xs)) for y in ys])
    names, features = drawable(predictor.labels[:10]), drawable(predictor.codec.schema.inputs)
    figure, axes = panels(1, 5, 4.2)
    extent = xs[0], xs[-1], ys[0], ys[-1]
    axes.imshow(0.78 + 0.22 * _colours(regions), origin="lower", extent=extent, aspect="auto", interpolation="bilinear")
    axes.scatter(*points.T, s=7, c=_colours(classes), linewidths=0)
    if len(predictor.labels) <= 10:
        axes.legend(
            [axes.scatter([], [], s=14, color=colour) for colour in _colours(np.arange(len(names)))],
            names,
            loc="upper left",
        )
    axes.set(title="Decision boundary, with training rows", xlabel=features[0], ylabel=features[1])
    return png(figure)


def _flattened(points: np.ndarray) -> np.ndarray:
    """(rows, 2): a wider layer by its first two principal components."""
    if points.shape[1] > 2:
        centred = points - points.mean(0)
        points = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _colours(classes: np.ndarray) -> Any:
    return colormaps["tab10"](classes % 10)[..., :3]
