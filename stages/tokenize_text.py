"""Split a source's texts into tokens. (A file named `tokenize.py` would hide Python's own.)"""

from textmill.pipeline.stages import tokenize

tokenize()
