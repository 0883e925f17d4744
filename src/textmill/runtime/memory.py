"""Tuning the allocator for large, short-lived arrays."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and the next one pays a fault for every page."""
    if platform.system() == "Linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        trim_threshold, top_pad, most_mapped = -1, -2, -4
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(top_pad, 64 << 20)  # The size of a thread's heap, which is otherwise unmapped once it is empty.
        libc.mallopt(most_mapped, 0)
