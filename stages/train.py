"""Train one run, with its curves live in MLflow."""

import sys

from textmill.errors import exit_on_user_error
from textmill.tracking.live import live_run
from textmill.training.job import Job

with exit_on_user_error():
    job = Job(sys.argv[1])
    with live_run(job.record, job.source, str(job.hardware)) as log:
        job.run(log)
