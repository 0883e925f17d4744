"""Score one run, write its report, and bring MLflow up to date with it."""

import gc
import sys

from textmill.errors import exit_on_user_error
from textmill.tracking.sync import syncing_after

with exit_on_user_error(), syncing_after(sys.argv[1]) as note_timings:
    gc.disable()  # While torch and matplotlib load here, MLflow loads on another core.
    from textmill.evaluation.job import evaluate

    gc.freeze()
    gc.enable()
    note_timings(evaluate(sys.argv[1]))
