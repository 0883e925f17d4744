"""A line for each of several trainings, which suits a terminal and a log alike."""

import sys
import time


class Steps:
    def __init__(self, count: int) -> None:
        self._count, self._done, self._started = count, 0, time.perf_counter()

    def start(self, title: str, rows: int) -> None:
        self._done += 1
        spent = time.perf_counter() - self._started
        line = f"Training {self._done}/{self._count}: {title}, on {rows:,} rows ({spent:.0f} s so far)"
        print(line, file=sys.stderr, flush=True)
