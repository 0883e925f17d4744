"""Train one run, with its curves live in MLflow."""

from textmill.pipeline.stages import train

train()
