"""A training's curves in MLflow while it runs.

Training only appends to a journal. A second process follows the journal and talks to MLflow, so that neither
MLflow's imports nor a slow server hold training up, and so that someone is left to say that training was killed.
"""

import gc
import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from textmill.files import read_json
from textmill.tracking.journal import journal_path, note, read_journal
from textmill.tracking.location import database, tracking_uri, workspace
from textmill.tracking.store import HEARTBEAT, OWNER, STARTED, WEIGHTS, Store, load_mlflow, process_name
from textmill.workspace.layout import model_dir, run_dir

_BEAT_SECONDS = 30


class LiveRun:
    """Starts the second process at once, so that MLflow loads there while torch loads here."""

    def __init__(self) -> None:
        self._reporter = start_helper("textmill.tracking.live", str(os.getpid()))

    def cancel(self) -> None:
        self._reporter.kill()
        self._reporter.communicate()

    @contextmanager
    def following(
        self, record: Mapping[str, Any], source: str, hardware: str
    ) -> Iterator[Callable[[dict[str, float], int], None]]:
        """Yields `log(figures, epoch)`. Nothing that goes wrong with MLflow fails the block."""
        tags = origin_tags() | {"hardware": hardware, STARTED: f"{time.time():.3f}"}
        note(record["key"], tags=tags)
        assert self._reporter.stdin
        with suppress(BrokenPipeError):
            os.write(self._reporter.stdin.fileno(), f"{json.dumps([record, source, tags])}\n".encode())
        end: dict[str, Any] = {"status": "FAILED"}
        try:
            yield lambda figures, epoch: note(record["key"], figures=figures, epoch=epoch, time=time.time())
            name = record["name"]
            finished = read_json(run_dir(name) / "run.json")
            end = {"status": "FINISHED", "record": finished, "weights": weights_digest(name)}
        except KeyboardInterrupt:
            end = {"status": "KILLED"}
            raise
        finally:
            with suppress(subprocess.TimeoutExpired):  # Then it goes on by itself, or gives up.
                self._reporter.communicate(json.dumps(end).encode(), timeout=30 if database() else 4)
            if self._reporter.poll() != 0:
                print("warning: MLflow has not taken this run; `textmill sync` adds it later", file=sys.stderr)


def weights_digest(run: str) -> str:
    """Names a bundle by its content: its index holds the hash of every other file."""
    return hashlib.sha256((model_dir(run) / "bundle.json").read_bytes()).hexdigest()[:32]


def origin_tags() -> dict[str, str]:
    tags = {"dvc.experiment": os.environ.get("DVC_EXP_NAME", "")}
    with suppress(OSError):
        head = subprocess.run(["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True)
        tags["mlflow.source.git.commit"] = head.stdout.strip()
    return {name: value for name, value in tags.items() if value}


def start_helper(module: str, argument: str, stdout: int = subprocess.DEVNULL) -> "subprocess.Popen[bytes]":
    """Run a module of this very package, out of reach of Ctrl-C. It ends when its standard input does."""
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    fixed = {"PYTHONPATH": paths, "DVC_ROOT": str(workspace()), "MLFLOW_TRACKING_URI": tracking_uri()}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, argument],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        env=os.environ | fixed | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )


class _Reporter:
    """Each step can be tried again after any failure."""

    def __init__(self, pid: int, owner: str, record: dict[str, Any], source: str, tags: dict[str, str]) -> None:
        self._record, self._source, self._pid = record, source, pid
        self._tags = tags | {OWNER: owner}
        self._store: Store | None = None
        self._run: str | None = None
        self._size, self._beaten = 0, 0.0

    def follow(self) -> Store:
        store = self._store = self._store or Store()
        if self._run is None:
            with store.lock:
                # A variant that is trained again keeps its finished run, and a dead training claims none.
                known = any(WEIGHTS in run.data.tags for run in store.runs_of(self._record, self._source))
                wanted = not known and process_name(self._pid)
                tags = self._tags | {HEARTBEAT: f"{time.time():.0f}"}
                self._run = store.claim(self._record, self._source, tags) if wanted else ""
        if self._run and (size := journal_path(self._record["key"]).stat().st_size) != self._size:
            store.plot(self._run, read_journal(self._record["key"])[1])
            self._size = size
        if self._run and time.time() - self._beaten > _BEAT_SECONDS:
            store.write(self._run, tags=[(HEARTBEAT, f"{time.time():.0f}")])
            if self._beaten:  # A sync elsewhere may have taken a long silence for death.
                store.client.update_run(self._run, "RUNNING")
            self._beaten = time.time()
        return store

    def end(self, status: str, record: Any = None, weights: str = "") -> None:
        store = self.follow()
        with store.lock:
            if status == "FINISHED":
                store.finish(record, self._source, weights, self._tags, self._run or "")
            elif self._run and store.client.get_run(self._run).data.tags[OWNER] == self._tags[OWNER]:
                store.client.set_terminated(self._run, status)


def _opening_line() -> bytes:
    return sys.stdin.buffer.readline() or os._exit(0)


def _report(pid: int) -> None:
    """Standard input brings a line that says what is trained, and then how that ended."""
    gc.disable()  # Collecting during MLflow's imports takes a third of their time.
    reading = ThreadPoolExecutor(1)
    opening, ending = reading.submit(_opening_line), reading.submit(sys.stdin.buffer.read)
    owner = process_name(pid)  # Now, since a short training may be over before MLflow has loaded.
    load_mlflow()
    reporter = _Reporter(pid, owner, *json.loads(opening.result()))
    while not ending.done():
        with suppress(Exception):  # The server may come back.
            reporter.follow()
        gc.enable()
        wait([ending], timeout=2)
    reporter.end(**json.loads(ending.result() or '{"status": "KILLED"}'))
    os._exit(0)  # Training waits for this process, and unloading MLflow is slow.


if __name__ == "__main__":
    _report(int(sys.argv[1]))
