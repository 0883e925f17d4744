"""Fail if a full run is below the quality floors, which leave room for the rounding of another processor."""

import json
import sys
from pathlib import Path

FLOORS = {
    "multi30k-gru": {"bleu_tokenized": 36.5, "examples": 1000},
    "multi30k-transformer": {"bleu_tokenized": 39.0, "examples": 1000},
    "nsmc-char-mlp": {"accuracy": 0.82, "examples": 50_000},
    "nsmc-textcnn": {"accuracy": 0.865, "examples": 50_000},
    "nsmc-ngram": {"accuracy": 0.88, "examples": 50_000},
    "banking77-ngram": {"accuracy": 0.91, "examples": 3080},
    "banking77-encoder": {"accuracy": 0.93, "examples": 3080},
    "gaussians-perceptron": {"accuracy": 0.985},
    "xor-mlp": {"accuracy": 1.0},
    "digits-conv2d": {"accuracy": 0.95},
}
CEILINGS = {"xor-perceptron": {"accuracy": 0.75}}

failed = False
for bounds, sign in (FLOORS, 1), (CEILINGS, -1):
    for run, figures in bounds.items():
        metrics = json.loads(Path("results", run, "metrics.json").read_text(encoding="utf-8"))
        for name, bound in figures.items():
            holds = sign * metrics[name] >= sign * bound
            failed |= not holds
            print(f"{'ok' if holds else 'FAILED':7}{run} {name} {metrics[name]} {'>=' if sign > 0 else '<='} {bound}")
sys.exit(failed)
