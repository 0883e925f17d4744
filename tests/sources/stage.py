"""The command that fetches the source `s` in a process of its own, with no check stage before it."""

import sys

_SCRIPT = """
from textmill.errors import exit_on_user_error
from textmill.pipeline.fetch import run_fetch

with exit_on_user_error():
    run_fetch("s")
"""
FETCH = [sys.executable, "-c", _SCRIPT]
