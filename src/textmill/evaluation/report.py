"""`report.html`: one page that needs no other file and runs no script."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from textmill.evaluation.findings import SCALE, Findings, shortened

_SHARE, _POINTS, _PLAIN = "{:.2%}", "{:.2f}", "{:.4f}"
_FOLDS = "Each train or validation row is answered by a model that did not learn it."
_UNTUNED = "The pretrained translator before it saw your pairs."
FIGURES = {
    "accuracy": ("Accuracy", _SHARE, ""),
    "macro_f1": ("Macro-F1", _SHARE, "Every class counts alike."),
    "micro_f1": ("Micro-F1", _SHARE, "Every label of every row counts alike."),
    "exact_match": ("Exact match", _SHARE, "The rows whose whole set of labels is right."),
    "majority_accuracy": ("Majority baseline", _SHARE, "Always answering the commonest training class."),
    "coverage": ("Coverage", _SHARE, "The rows that get an answer under evaluate.precision."),
    "precision": ("Precision", _SHARE, "The share of those answers that is right."),
    "cv_accuracy": ("Accuracy, cross-validated", _SHARE, _FOLDS),
    "cv_macro_f1": ("Macro-F1, cross-validated", _SHARE, _FOLDS),
    "macro_f1_unseen": ("Macro-F1, unseen", _SHARE, "Without the inputs that are also in train."),
    "accuracy_unseen": ("Accuracy, unseen", _SHARE, "Without the inputs that are also in train."),
    "calibration_error": (
        "Calibration error",
        _PLAIN,
        "The mean gap between the probability and the share that was right.",
    ),
    "roc_auc": ("ROC area", _PLAIN, "With more than two classes, the mean of each against the rest."),
    "average_precision": ("Average precision", _PLAIN, ""),
    "bleu": ("BLEU", _POINTS, "sacreBLEU on the cased text."),
    "bleu_tokenized": ("Tokenized BLEU", _POINTS, "On lower-cased Moses tokens, as in most papers."),
    "chrf": ("chrF", _POINTS, "On character n-grams."),
    "bleu_untuned": ("BLEU, untuned", _POINTS, _UNTUNED),
    "chrf_untuned": ("chrF, untuned", _POINTS, _UNTUNED),
    "cv_bleu": ("BLEU, cross-validated", _POINTS, _FOLDS),
    "bleu_unseen": ("BLEU, unseen", _POINTS, "Without the inputs that are also in train."),
    "spans_lost": ("Spans lost", "{:,}", "Numbers, placeholders and the like that a translation lacks."),
    "spans_invented": ("Spans invented", "{:,}", "Those that a translation has and its input has not."),
    "perplexity": ("Perplexity", _POINTS, "Per token, so comparable only under one vocabulary."),
    "loss": ("Loss", _PLAIN, "Cross-entropy of the expected answer."),
    "free_loss": ("Free-running loss", _PLAIN, "With the model's own output fed back."),
    "seen_in_train": ("Inputs also in train", "{:,}", "Whatever their case, spacing and punctuation."),
}
_ALSO_PRINTED = ("coverage", "precision", "bleu_untuned")


def figure(name: str, value: float) -> str:
    """As in "Accuracy 92.44%"."""
    title, form, _ = FIGURES[name]
    return f"{title} {form.format(value)}"


def headline(evaluation: Mapping[str, Any]) -> str:
    """The main scores. If any row was seen in train, also their share and the score without them."""
    metrics, scores = evaluation["metrics"], _scores(evaluation)
    line = ", ".join(f"{title} {value}" for title, value, *_ in scores[:3])
    line += "".join(f", {figure(name, metrics[name])}" for name in _ALSO_PRINTED if name in metrics)
    if seen := metrics.get("seen_in_train"):
        line += f"; {_SHARE.format(seen / metrics['examples'])} seen in train"
        for name in ("accuracy", "macro_f1", "bleu"):
            if (unseen := metrics.get(f"{name}_unseen")) is not None:
                title, form, _ = FIGURES[name]
                line += f", {title} on the rest {form.format(unseen)}"
    return line


def scores_line(evaluation: Mapping[str, Any]) -> str:
    return f"On {evaluation['metrics']['examples']:,} {evaluation['split']} rows: {headline(evaluation)}."


def render_report(record: dict[str, Any], evaluation: dict[str, Any], found: Findings) -> str:
    from textmill.evaluation.canvas import split_panels  # A sync needs this module's words, but not Matplotlib.
    from textmill.evaluation.pixels import reads_images, row_picture

    def picture(row: str) -> bytes | None:
        return row_picture(row, record["params"]["model"]["shape"]) if reads_images(record["params"]) else None

    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "short": shortened}
    pages.filters |= {"panels": split_panels, "picture": picture}
    template = pages.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    groups = record["params"] | {"evaluate": evaluation["settings"]} | evaluation.get("signatures", {})
    settings = {name: json.dumps(group, ensure_ascii=False).strip('"') for name, group in groups.items()}
    return template.render(
        record=record, evaluation=evaluation, found=found, scores=_scores(evaluation), settings=settings, scale=SCALE
    )


def _scores(evaluation: Mapping[str, Any]) -> list[tuple[str, str, str, str]]:
    metrics, intervals = evaluation["metrics"], evaluation["intervals"]
    return [
        (title, form.format(metrics[name]), " to ".join(map(form.format, intervals.get(name, ()))), meaning)
        for name, (title, form, meaning) in FIGURES.items()
        if name in metrics
    ]
