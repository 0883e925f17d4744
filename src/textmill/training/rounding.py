"""Saving a CTranslate2 model, with its weights rounded to integers or as they are."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from ctranslate2.specs.common_spec import EmbeddingsSpec, LinearSpec
from ctranslate2.specs.model_spec import NumpyVariable, Variable, visit_spec

from textmill.runtime.ctranslate import UNROUNDED
from textmill.training.integers import LARGEST_WEIGHT, round_rows

_LARGEST = {EmbeddingsSpec: 127, LinearSpec: LARGEST_WEIGHT}


def save_spec(spec: Any, folder: Path, rounded: bool) -> None:
    spec = deepcopy(spec)
    spec.validate()
    if rounded:
        visit_spec(spec, _round)
    else:
        spec.config.add_attribute(UNROUNDED, True)
        spec.optimize()  # It stores equal tensors once. CTranslate2 would not find a rounded one's scale that way.
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))


def _round(layer: Any, name: str, value: Any) -> None:
    if name.endswith("/weight") and isinstance(value, Variable) and type(layer) in _LARGEST:
        rounded = round_rows(value.to("float32").numpy(), _LARGEST[type(layer)])
        layer.weight, layer.weight_scale = map(NumpyVariable, rounded)
