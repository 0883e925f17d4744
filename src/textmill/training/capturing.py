"""Recording work on a GPU as a CUDA graph, in a way that leaves the GPU usable if that fails."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


class Recorder:
    """Its graphs share their memory, so a result must be copied before the next replay."""

    def __init__(self) -> None:
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def record(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """`work` is really done once, to fill its caches."""
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream), _keeping_the_generator():
            work()
            torch.cuda.synchronize()
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                with _never_waiting():
                    result = work()
            finally:
                graph.capture_end()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay


@contextmanager
def _never_waiting() -> Iterator[None]:
    """A graph cannot hold a read of the GPU's memory. This makes torch refuse one before it spoils the recording."""
    with warnings.catch_warnings(action="ignore"):  # torch calls the mode a prototype.
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@contextmanager
def _keeping_the_generator() -> Iterator[None]:
    """After a spoiled recording, torch's generator thinks that it is still being recorded, and draws no more."""
    generator = torch.cuda.default_generators[torch.cuda.current_device()]
    spare = generator.clone_state()
    try:
        yield
    except Exception:
        generator.graphsafe_set_state(spare)
        raise
