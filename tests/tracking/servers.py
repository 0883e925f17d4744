"""Looking into a store, and servers on loopback."""

import os
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

from textmill.tracking.store import Store


def all_runs(store=None):
    client = (store or Store()).client
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, order_by=["start_time ASC"])


def dump():
    with closing(sqlite3.connect("mlflow.db")) as db:
        return list(db.iterdump())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def fetch(request):
    return build_opener(ProxyHandler({})).open(request, timeout=300)


@contextmanager
def serving(command, port, **options):
    def answers():
        assert server.poll() is None
        try:
            return fetch(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    server = subprocess.Popen(command, start_new_session=True, **options)
    try:
        until(answers)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
