"""Cutting the fixed costs of a short-lived process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Pause the garbage collector, which finds nothing in what large libraries create, and then hide that from it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
