"""Learn a dataset's vocabulary, labels and scaling from its training split."""

from textmill.pipeline.stages import vocab

vocab()
