"""Stopping whatever the main thread is doing when its time is up."""

import _thread
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_AGAIN_SECONDS = 0.2


class OutOfTime(BaseException):
    """Like an interrupt, it is no `Exception`, so that a model's own code does not swallow it."""


@contextmanager
def until(deadline: float) -> Iterator[None]:
    """Raise `OutOfTime` in the block once `time.monotonic()` passes `deadline`."""
    if time.monotonic() >= deadline:
        raise OutOfTime
    done, main = threading.Event(), threading.get_ident()

    def interrupted(*_: object) -> None:
        if time.monotonic() < deadline:
            raise KeyboardInterrupt
        if not done.is_set():
            raise OutOfTime

    def ring() -> None:
        """A thread does it, since Windows has no alarm signal."""
        while not done.wait(min(max(deadline - time.monotonic(), 0) or _AGAIN_SECONDS, threading.TIMEOUT_MAX)):
            if time.monotonic() < deadline:
                continue
            if hasattr(signal, "pthread_kill"):  # A real signal also ends a wait.
                signal.pthread_kill(main, signal.SIGINT)
            else:
                _thread.interrupt_main()

    before, alarm = signal.signal(signal.SIGINT, interrupted), threading.Thread(target=ring, daemon=True)
    try:
        alarm.start()
        yield
    finally:
        done.set()
        alarm.join()
        signal.signal(signal.SIGINT, before)
