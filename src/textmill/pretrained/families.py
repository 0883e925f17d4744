"""What a pretrained model's `config.json` says about it."""

from collections.abc import Mapping
from typing import Any

from textmill.errors import UserError
from textmill.pretrained.finding import Pretrained

TRANSLATORS = ("marian", "t5", "mt5", "umt5")
_LANGUAGE_NAMES = {
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "nl": "Dutch",
    "pt": "Portuguese",
    "ro": "Romanian",
}


def check_family(name: str, config: Mapping[str, Any], translates: bool) -> None:
    family = config.get("model_type")
    if "auto_map" in config:
        raise UserError(f"{name} needs code of its own, which is never run; choose a model that transformers knows")
    if translates and family not in TRANSLATORS:
        raise UserError(f"{name} is a {family} model; seq2seq takes a translator of the Marian or T5 family")
    if translates and config.get("share_encoder_decoder_embeddings") is False:
        raise UserError(f"{name} has a vocabulary for each language; seq2seq takes a model that has one for both")
    if not translates and (config.get("is_encoder_decoder") or family in TRANSLATORS or "vocab_size" not in config):
        raise UserError(f"{name} is a {family} model; encoder takes an encoder of text, such as one of the BERT family")


def instruction(model: Pretrained, language: str, target_language: str) -> str:
    """T5 was taught to translate after such words. Marian needs none, and tuning teaches the task in any case."""
    if model.config().get("model_type") != "t5" or not {language, target_language} <= _LANGUAGE_NAMES.keys():
        return ""
    return f"translate {_LANGUAGE_NAMES[language]} to {_LANGUAGE_NAMES[target_language]}:"


def longest_input(config: Mapping[str, Any]) -> int:
    """In tokens, with the specials. RoBERTa's family spends two positions on padding. Past 512, attention is slow."""
    return min(512, int(config.get("max_position_embeddings") or 512) - 2 * (config.get("model_type") != "bert"))
