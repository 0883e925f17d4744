"""A stage's side of tracking: it appends to a journal, and leaves MLflow to the follower."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from textmill.evaluation.results import read_evaluation
from textmill.tracking.companion import start_companion, tell
from textmill.tracking.journal import evaluation_key, finished_state, note, origin_tags
from textmill.tracking.location import database
from textmill.tracking.runs import STARTED, process_name


class Recorder:
    """Starts the follower at once, out of reach of Ctrl-C, so that MLflow loads there while torch loads here."""

    def __init__(self) -> None:
        self._owner, self._key, self._started = process_name(os.getpid()), "", time.time()
        self._patience: float | None = None
        self._follower = start_companion("textmill.tracking.follower", self._owner)

    @contextmanager
    def following(
        self, record: Mapping[str, Any], source: str, hardware: str
    ) -> Iterator[Callable[[dict[str, float], int], None]]:
        """Record a training. Yields `log(figures, epoch)`."""
        tags = origin_tags() | {"hardware": hardware, STARTED: f"{time.time():.3f}"}
        state = {"status": "RUNNING", "source": source, "record": record, "weights": None}
        self._open(record["key"], owner=self._owner, tags=tags, state=state)
        self._patience = 30 if database() else 4
        try:
            yield lambda figures, epoch: note(self._key, figures=figures, epoch=epoch, time=time.time())
            note(self._key, state=finished_state(record["name"]))
        except Exception:  # If it is interrupted or killed, the follower notes that.
            note(self._key, state={"status": "FAILED"})
            raise

    def evaluated(self, run: str, timings: dict[str, float]) -> None:
        key = evaluation_key(read_evaluation(run))
        tags = origin_tags() | {STARTED: f"{self._started:.3f}"}
        self._open(key, tags=tags, state={"evaluated": run}, figures=timings, epoch=0, time=time.time())

    def cancel(self) -> None:
        """Let the follower end by itself. A kill could catch MLflow while it creates its tables."""
        assert self._follower.stdin
        self._follower.stdin.close()

    def close(self) -> None:
        """Wait for the last sync. Nothing that goes wrong with MLflow fails the stage."""
        if not self._key:
            return self.cancel()
        said = ""
        with suppress(subprocess.TimeoutExpired):  # Then it goes on by itself, or gives up.
            said = self._follower.communicate(timeout=self._patience)[0].decode()
        if said or self._follower.returncode != 0:
            warning = said or "MLflow has not taken this run"
            print(f"warning: {warning}\n`textmill sync` adds what is missing later.", file=sys.stderr)

    def _open(self, key: str, **entry: Any) -> None:
        note(key, **entry)
        self._key = key
        tell(self._follower, f"{key}\n".encode())
