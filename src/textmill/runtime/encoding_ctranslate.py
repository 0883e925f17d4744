"""Running an encoder of the BERT family with CTranslate2."""

from pathlib import Path

import ctranslate2
import numpy as np

from textmill.runtime.codecs.codec import Codec
from textmill.runtime.ctranslate import Started
from textmill.runtime.encoding import EncoderEngine


class Engine(EncoderEngine):
    def __init__(self, bundle: Path, codec: Codec) -> None:
        super().__init__(bundle, codec)
        self._encoder = Started(ctranslate2.Encoder, bundle)

    def states(self, ids: np.ndarray) -> np.ndarray:
        return np.array(self._encoder().forward_batch(ids.tolist()).last_hidden_state)
