"""The one normal form of text, shared by training and prediction."""

import unicodedata


def normalize(text: str) -> str:
    """NFC, with each run of whitespace as one space and none at the ends."""
    return " ".join(unicodedata.normalize("NFC", text).split())
