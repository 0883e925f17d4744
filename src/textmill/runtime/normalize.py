"""The one normal form of text, shared by training and prediction."""

import unicodedata

MOST_CHARACTERS = 1_000_000
"""In one text, whether it is a cell to train on or an input to predict for."""


def normalize(text: str) -> str:
    """NFC, with each run of whitespace as one space and none at the ends."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(name: str) -> str:
    """A column's name, whatever its case and spacing."""
    return normalize(name).replace(" ", "").lstrip("\ufeff").casefold()
