"""Sharing the cores with other programs.

Between two operations, torch's threads on Linux spin. That is quickest on an idle machine. But if one of them has lost
its core to another program, the rest spin on the very cores that it is waiting for, and training takes several times as
long. OpenMP reads its setting for this only at start-up. It also stops spinning while it has more threads than the
machine has cores, so a spare team of sleeping threads switches it at any time, and changes no result.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

_THREADS = Path("/proc/self/task")
_LOOK_EVERY = 0.25  # Seconds.
_CROWDED = 0.2
"""The share of the time that the threads, taken together, may wait for a core."""
_CALM_LOOKS = 12


@contextmanager
def sharing_the_cores() -> Iterator[None]:
    done = threading.Event()
    if _THREADS.is_dir() and torch.get_num_threads() > 1:
        threading.Thread(target=_watch, args=[done], daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _watch(done: threading.Event) -> None:
    looks = _looks(done)
    for crowded in looks:
        if crowded:
            with _spare_team():
                calm = 0
                for still_crowded in looks:
                    calm = 0 if still_crowded else calm + 1
                    if calm == _CALM_LOOKS:
                        break


def _looks(done: threading.Event) -> Iterator[bool]:
    """Whether the cores were crowded since the last look."""
    waited = _seconds_waited()
    while not done.wait(_LOOK_EVERY):
        before, waited = waited, _seconds_waited()
        yield waited - before > _CROWDED * _LOOK_EVERY


def _seconds_waited() -> float:
    """How long this process's threads have been ready to run but had no core."""
    nanoseconds = 0
    for thread in _THREADS.iterdir():
        with suppress(OSError):  # It has just ended, or the kernel keeps no such count.
            nanoseconds += int((thread / "schedstat").read_bytes().split()[1])
    return nanoseconds / 1e9


@contextmanager
def _spare_team() -> Iterator[None]:
    """A thread gets a team with its first large operation, and keeps it until it ends."""
    with ThreadPoolExecutor(1) as owner:
        owner.submit(torch.ones, 1 << 20).result()
        yield
