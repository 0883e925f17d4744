"""A graph in ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

FOLDER = "onnx"


class Session:
    """It runs on its caller's thread alone. So each batch can have a thread, and a session survives a fork."""

    def __init__(self, graph: bytes | Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each shape of the inputs.
        options.log_severity_level = 3  # Only errors. It would warn of its own wrong guess at a shape.
        self._graph, self._session = graph, onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.inputs: dict[str, list[Any]] = {one.name: one.shape for one in self._session.get_inputs()}
        """The shape of each."""

    def run(self, given: Mapping[str, np.ndarray], wanted: list[str] | None = None) -> dict[str, np.ndarray]:
        """By default, all the outputs."""
        wanted = wanted or [one.name for one in self._session.get_outputs()]
        return dict(zip(wanted, self._session.run(wanted, given), strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return Session, (self._graph,)
