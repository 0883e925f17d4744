"""Read, check and split a source's rows."""

from textmill.pipeline.stages import fetch

fetch()
