"""Score one run, write its report, and bring MLflow up to date with it."""

from textmill.pipeline.stages import evaluate

evaluate()
