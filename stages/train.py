"""Train one run, with its curves live in MLflow."""

import sys

from textmill.errors import exit_on_user_error
from textmill.tracking.live import live_run
from textmill.training.job import Job

with exit_on_user_error():
    Job(sys.argv[1]).run(live_run)
