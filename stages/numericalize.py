"""Turn a dataset's tokens into flat arrays that training memory-maps."""

from textmill.pipeline.stages import numericalize

numericalize()
