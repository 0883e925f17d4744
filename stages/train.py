"""Train one run, with its curves live in MLflow."""

import sys

from textmill.errors import exit_on_user_error
from textmill.tracking.live import LiveRun

with exit_on_user_error():
    tracker = LiveRun()
    # Only now, so that torch loads here while MLflow loads on another core.
    from textmill.training.job import Job

    Job(sys.argv[1]).run(tracker)
