"""Fail if a full run is below the quality floors, which leave room for the rounding of another processor.

With `--targets`, print the stages that CI reproduces on this processor.
"""

import json
import sys
from pathlib import Path

from textmill.models.base.hardware import has_fast_bfloat16
from textmill.workspace.params import read_params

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
# Without bfloat16 instructions, all the runs take an hour on two cores. These two kinds are nobody's default.
LEFT_OUT = set() if has_fast_bfloat16("cpu") else {"multi30k-gru", "nsmc-textcnn"}

if "--targets" in sys.argv:
    print(*(f"evaluate@{run}" for run in read_params()["runs"] if run not in LEFT_OUT))
    sys.exit()

failed = False
for bounds, sign in (FLOORS, 1), (CEILINGS, -1):
    for run, figures in bounds.items():
        if run in LEFT_OUT:
            print(f"{'not run':8}{run}")
            continue
        metrics = json.loads(Path("results", run, "metrics.json").read_text(encoding="utf-8"))
        for name, bound in figures.items():
            holds = sign * metrics[name] >= sign * bound
            failed |= not holds
            print(f"{'ok' if holds else 'FAILED':8}{run} {name} {metrics[name]} {'>=' if sign > 0 else '<='} {bound}")
sys.exit(failed)
