"""Saving a CTranslate2 model, with its weights rounded to integers that every processor multiplies correctly."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs.common_spec import EmbeddingsSpec, LinearSpec
from ctranslate2.specs.model_spec import NumpyVariable, Variable, visit_spec

from textmill.runtime.ctranslate import UNROUNDED

_LARGEST = {EmbeddingsSpec: 127, LinearSpec: 64}
"""An x86 processor without VNNI adds two products in 16 bits, and inputs reach 255. With CTranslate2's own range of 127
for a matrix, that sum overflows, and the model answers worse there than on the machine that evaluated it."""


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
    """Each row has a scale of its own."""
    if name.endswith("/weight") and isinstance(value, Variable) and type(layer) in _LARGEST:
        weight = value.to("float32").numpy()
        scale = _LARGEST[type(layer)] / np.abs(weight).max(1).clip(1e-30)
        layer.weight = NumpyVariable(np.rint(weight * scale[:, None]).astype(np.int8))
        layer.weight_scale = NumpyVariable(scale.astype(np.float32))
