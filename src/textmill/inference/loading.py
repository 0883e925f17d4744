"""From saved bundles to a predictor."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from textmill.config import as_map, parse
from textmill.errors import UserError
from textmill.inference.labelling import LabelPredictor
from textmill.inference.predictor import Predictor
from textmill.inference.translating import TranslationPredictor
from textmill.text.codec import Codec
from textmill.training.bundle import load_bundle
from textmill.training.hardware import choose_hardware


def load_predictor(
    folders: Sequence[Path], settings: Mapping[str, Any] | None = None, key: str = "evaluate", device: str = "auto"
) -> Predictor:
    """One model, or an ensemble of several. `settings` are a run's `evaluate` map, and `key` is its name in errors."""
    models: list[Any] = [load_bundle(folder) for folder in folders]
    for folder, model in zip(folders[1:], models[1:], strict=True):
        if _tables(model.codec) != _tables(models[0].codec):
            raise UserError(f"{folders[0]} and {folder} differ in their vocabulary, so they cannot form an ensemble")
    kind: Any = TranslationPredictor if models[0].task == "translation" else LabelPredictor
    place = choose_hardware(device).device
    predictor: Predictor = kind([m.to(place) for m in models], parse(kind.Settings, as_map(settings, key), key), key)
    return predictor


def _tables(codec: Codec) -> list[Any]:
    sides = [getattr(side, "tokens", None) or getattr(side, "names", side) for side in (codec.inputs, codec.targets)]
    return [codec.tokenize, codec.vocab.lowercase, *sides]
