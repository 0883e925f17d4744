"""Running any other encoder with ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from textmill.runtime.codecs.codec import Codec
from textmill.runtime.encoding import EncoderEngine

FOLDER, GRAPH = "onnx", "network.onnx"


class Engine(EncoderEngine):
    def __init__(self, bundle: Path, codec: Codec) -> None:
        super().__init__(bundle, codec)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Each batch has a thread of its own.
        self._session = onnxruntime.InferenceSession(bundle / FOLDER / GRAPH, options, ["CPUExecutionProvider"])

    def states(self, ids: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"ids": ids})[0])
