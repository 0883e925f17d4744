"""The `ngram` model's settings, and those that are chosen to suit the text."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from textmill.classification.base.classifier import ClassifierTraining
from textmill.training.model import ModelConfig

Order = Annotated[int, Field(ge=1, le=8)]


class NgramConfig(ModelConfig):
    words: Order = 2
    """The longest word n-gram."""
    characters: tuple[Order, Order] | None = None
    """The shortest and longest character n-gram. By default 3 to 5, or 1 to 3 where a character is a syllable."""
    spaces: bool | None = None
    """Whether character n-grams see spaces. By default not among syllables, whose writers space as they please."""
    bits: int | None = Field(None, ge=8, le=26)
    """There are 2**bits slots. By default about four for each character of train, from 2**20 to 2**22."""
    features: int = Field(2_000_000, ge=1)
    """Beyond this many, the rarest are dropped."""
    bayes: float = Field(0.8, ge=0)
    """The size of the naive Bayes weights that are added to the learned ones, relative to those."""

    @field_validator("characters")
    @classmethod
    def _ascending(cls, orders: tuple[int, int] | None) -> tuple[int, int] | None:
        if orders and orders[0] > orders[1]:
            raise ValueError("give the shortest n-gram first, as in [3, 5]")
        return orders


class NgramTraining(ClassifierTraining):
    margin: float = Field(5.0, ge=0)
    """Taken off the right class's logit in the loss, so that a row goes on teaching until it is won clearly."""
    learn_valid: bool = True
    """After calibration, learn the validation rows too, in one more pass over all rows."""
    optimizer: Literal["adagrad"] = "adagrad"
    weight_decay: float = Field(0.0, ge=0, le=0)
    clip: None = None
    batch_tokens: None = None


def settled(config: NgramConfig, ids: np.ndarray) -> NgramConfig:
    """With the settings that were left out chosen to suit these characters."""
    counts = np.bincount(ids[:: 1 + len(ids) // 50_000])
    shares = counts[counts > 0] / counts.sum()
    syllabic = -(shares @ np.log2(shares)) > 6  # An alphabet carries 4 to 5 bits a character, and Korean over 7.
    bits = min(max(len(ids).bit_length() + 1, 20), 22)
    chosen = {"characters": (1, 3) if syllabic else (3, 5), "spaces": not syllabic, "bits": bits}
    return config.model_copy(update={key: value for key, value in chosen.items() if getattr(config, key) is None})
