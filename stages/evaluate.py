"""Score one run, write its report, and bring MLflow up to date with it."""

import sys

from textmill.errors import exit_on_user_error
from textmill.tracking.sync import syncing_after

with exit_on_user_error(), syncing_after(sys.argv[1]) as note_timings:
    # Only now, so that torch and matplotlib load here while MLflow loads on another core.
    from textmill.evaluation.job import evaluate

    note_timings(evaluate(sys.argv[1]))
