"""Giving a model its fast paths, from outside.

A part is swapped for its twin only if it is of exactly the plain class, and a `forward` is restated only while its
source is the one that was restated. So whatever a user edits in a model runs as they wrote it.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from types import MethodType
from typing import Any, NamedTuple

from torch import Tensor, nn

from textmill.kernels.dropout import PooledDropout, PooledTorchDropout
from textmill.kernels.lookups import bagged_logits, looked_up_logits, tabled_logits
from textmill.kernels.loss import fused_token_loss
from textmill.kernels.products import FastLinear, product
from textmill.kernels.recurrence import FusedRecurrence
from textmill.kernels.softmax import ShortSoftmax
from textmill.models.base.classifier import Classifier
from textmill.models.base.model import Model
from textmill.models.base.parts import Dropout, Recurrence
from textmill.models.base.pretrained import PretrainedClassifier
from textmill.models.base.translator import Translator
from textmill.runtime.codecs.ragged import Ragged


class Restatement(NamedTuple):
    logits: Callable[[Any, Ragged], Tensor]
    for_onnx: Callable[[Any, Tensor], Tensor] | None = None


_TWINS: dict[type[nn.Module], type[nn.Module]] = {
    nn.Linear: FastLinear,
    nn.Softmax: ShortSoftmax,
    Dropout: PooledDropout,
    nn.Dropout: PooledTorchDropout,
    Recurrence: FusedRecurrence,
}
_RESTATEMENTS = {
    "65442d0766b2": Restatement(bagged_logits),
    "764de0b15692": Restatement(looked_up_logits, tabled_logits),
}
"""By the `_digest` of `CharMlp.forward` and of `TextCnn.forward`."""


def accelerate(model: Model) -> None:
    if isinstance(model, Translator):
        model.product, model.token_loss = product, fused_token_loss
    if isinstance(model, Translator | PretrainedClassifier):
        for part in model.modules():
            part.__class__ = _TWINS.get(type(part), type(part))
    elif found := restatement(model):
        model.logits = MethodType(found.logits, model)  # type: ignore[assignment]


def restatement(model: Model) -> Restatement | None:
    kind, embedding = type(model), getattr(model, "embedding", None)
    if not issubclass(kind, Classifier) or (kind.logits, kind.as_tensor) != (Classifier.logits, Classifier.as_tensor):
        return None
    plain = type(embedding) is nn.Embedding and embedding.max_norm is None
    return _RESTATEMENTS.get(_digest(kind.forward)) if plain else None


@cache
def _digest(function: Callable[..., Any]) -> str:
    try:
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:12]
    except OSError:  # It was typed at a prompt.
        return ""
