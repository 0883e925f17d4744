"""Several jobs at once, each on its share of the cores. A small model's operations are too small to share well."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

MOST_WORKERS = 4  # More would queue for the interpreter's lock.


def map_on_cores[A, B](function: Callable[[A], B], items: Iterable[A], most: int = MOST_WORKERS) -> Iterable[B]:
    """Never in the calling thread if it has a team of several, since a team hangs in a forked child."""
    threads = torch.get_num_threads()
    if threads == 1:
        return map(function, items)
    return _pool(threads, min(threads, most), os.getpid()).map(function, items)


@cache
def _pool(threads: int, workers: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each `process` has its own."""
    pool, all_started = ThreadPoolExecutor(workers), threading.Barrier(workers)

    def take_share(_: int) -> None:
        torch.get_num_threads()  # A thread's first call would reset its count.
        torch.set_num_threads(threads // workers)
        all_started.wait()

    list(pool.map(take_share, range(workers)))
    torch.set_num_threads(threads)  # The last count set is the one that new threads get.
    return pool
