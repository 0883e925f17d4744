"""Running any other encoder with ONNX Runtime."""

from pathlib import Path

import numpy as np

from textmill.runtime.codecs.codec import Codec
from textmill.runtime.encoding import EncoderEngine
from textmill.runtime.onnx_session import FOLDER, Session

GRAPH = "network.onnx"


class Engine(EncoderEngine):
    def __init__(self, bundle: Path, codec: Codec) -> None:
        super().__init__(bundle, codec)
        self._session = Session(bundle / FOLDER / GRAPH)

    def states(self, ids: np.ndarray) -> np.ndarray:
        return next(iter(self._session.run({"ids": ids}).values()))
