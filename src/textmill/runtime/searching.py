"""What a translator's predictor asks of whatever runs the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from pydantic import Field
from safetensors import safe_open

from textmill.config import Config
from textmill.runtime.bundle import WEIGHTS
from textmill.runtime.codecs.ragged import Ragged

SPARE_TOKENS = 10
_WIDTH_STEP = 16
LENGTHS = "longest_source", "length_ratio"
"""All that a search without torch reads of the model's own weights."""


class TranslationSettings(Config):
    beam_size: int = Field(5, ge=1, le=100)
    length_penalty: float = Field(1.0, ge=0, le=5)
    """Scores are divided by the length to this power. Higher values favour longer translations."""
    shortlist: bool = False
    """Search only the tokens that training suggests for each sentence, which is quicker but can cost quality."""


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    """Without `<eos>`."""
    score: float
    """The log-probability, divided by the length with `<eos>` to the power of the length penalty."""


class Searcher(Protocol):
    """It writes `<unk>` only for a model of words that has attention, by which the word can then be copied."""

    longest_source: int
    """In tokens, among the training rows."""
    source_has_sos: bool
    hurries: bool
    """Whether a search for one translation gives beams up sooner, and so may miss the first of a search for several."""

    def search(self, sources: Ragged, settings: TranslationSettings, top: int) -> list[list[Hypothesis]]:
        """Each source's `top` best translations, best first, whatever the other sources are."""

    def attend(self, sources: Ragged, outputs: Ragged) -> list[np.ndarray] | None:
        """For each row (output and `<eos>`, source and its specials), the mean over the last layer's heads."""


def read_lengths(bundle: Path) -> tuple[int, float]:
    """The longest source in training, and the `ratio` for `longest_outputs`."""
    with safe_open(bundle / WEIGHTS, "numpy") as weights:
        longest, ratio = map(weights.get_tensor, LENGTHS)
    return int(longest), float(ratio)


def longest_outputs(source_lengths: np.ndarray, ratio: float) -> np.ndarray:
    """How many tokens a translation may have, `<eos>` included."""
    return (source_lengths.astype(np.float32) * ratio).astype(np.int64) + SPARE_TOKENS + 1


def padded_widths(source_lengths: np.ndarray) -> np.ndarray:
    """With room for `<eos>`. They depend on each source alone, so its rounding is the same in any batch."""
    return (source_lengths // _WIDTH_STEP + 1) * _WIDTH_STEP
