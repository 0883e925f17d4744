"""An `ngram` model that votes beside an encoder. It sees spellings and rare words that the encoder blurs."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from textmill.runtime.bundle import open_bundle
from textmill.runtime.calibration import log_odds
from textmill.runtime.codecs.codec import LabelCodec, load_codec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import SPECIALS
from textmill.runtime.labelling import LabelEngine
from textmill.runtime.ngram.scoring import NgramEngine

PARTNER = "partner"
"""Its folder in the encoder's bundle. It is a whole bundle itself."""
_LEAST_PROBABILITY = 1e-12


class Partner(NamedTuple):
    spellings: Ragged
    """For each of the encoder's tokens, its characters under the partner's ids."""
    engine: LabelEngine
    of_sets: bool

    def logits(self, inputs: Ragged) -> np.ndarray:
        """Calibrated."""
        table = self.engine.probabilities(spelled(inputs, self.spellings))
        return log_odds(table).astype(np.float32) if self.of_sets else np.log(np.maximum(table, _LEAST_PROBABILITY))


def token_texts(codec: LabelCodec) -> list[str]:
    """Each token as it stands in a text. A tokenizer marks either where a word starts, or where one goes on."""
    tokens = ["\N{REPLACEMENT CHARACTER}"] * len(SPECIALS) + codec.columns.vocabulary.tokens[len(SPECIALS) :]
    if sum(token[0] in "▁Ġ" for token in tokens) > sum(token.startswith("##") for token in tokens):
        return [token.replace("▁", " ").replace("Ġ", " ") for token in tokens]
    return [token[2:] if token.startswith("##") else f" {token}" for token in tokens]


def spellings_in(own: LabelCodec, codec: LabelCodec) -> Ragged:
    """For each id of the encoder's `codec`, the ids of the partner's `own`."""
    return own.columns.spellings(own.columns.vocabulary.encode(token_texts(codec)))


def spelled(inputs: Ragged, spellings: Ragged) -> Ragged:
    characters = spellings.take(inputs.values)
    return Ragged(characters.values, characters.offsets[inputs.offsets])


def open_partner(bundle: Path, codec: LabelCodec) -> Partner | None:
    """`bundle` and `codec` are the encoder's."""
    if not (folder := bundle / PARTNER).is_dir():
        return None
    own = load_codec(folder)
    assert isinstance(own, LabelCodec)
    engine = NgramEngine(folder, own, open_bundle(folder).settings)
    return Partner(spellings_in(own, codec), engine, own.schema.task == "multilabel")
