"""Validate params.yaml, and write a fingerprint of the code that each later stage runs."""

from textmill.pipeline.stages import check

check()
