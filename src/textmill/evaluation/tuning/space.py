"""Which settings of a kind are searched, and over which values.

A space maps `model.KEY` or `train.KEY` to a tuple, which is a range, or to a list of choices.
"""

import json
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, get_args, get_origin

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic.fields import FieldInfo

from textmill.config import Config, choose
from textmill.errors import UserError
from textmill.evaluation.tuning.history import Settings
from textmill.models.base.model import Model
from textmill.tasks.settings import ClassifierTraining, TranslatorTraining

Space = dict[str, tuple[float, float] | list[Any]]

_DECAY, _SMOOTHING = {"train.weight_decay": (0.001, 0.4)}, {"train.label_smoothing": (0.0, 0.2)}
_BUILT_IN: dict[str, dict[str, Any]] = {
    "ngram": {
        "model.words": (1, 3),
        "model.characters": [[1, 3], [1, 4], [2, 4], [2, 5], [3, 5], [3, 6]],
        "model.bayes": (0.0, 2.0),
        "train.margin": (0.0, 10.0),
        "train.damping": (1.0, 60.0),
    },
    "textcnn": _DECAY
    | _SMOOTHING
    | {
        "model.widths": [[1, 2, 3], [3, 4, 5], [1, 2, 3, 4, 5], [3, 5, 7]],
        "model.filters": [64, 128, 256],
        "model.dropout": (0.0, 0.7),
        "model.embedding_dropout": [0.0, 0.15, 0.3, 0.5],
    },
    "char-mlp": _DECAY | {"model.embedding": [64, 128, 256], "model.dropout": (0.0, 0.6)},
    "mlp": _DECAY | {"model.hidden": [[32], [100], [256], [128, 128], [256, 128, 64]], "model.dropout": (0.0, 0.5)},
    "perceptron": {"train.weight_decay": [0.0, 0.001, 0.01], "train.schedule": ["constant", "linear"]},
    "conv2d": _DECAY | _SMOOTHING | {"model.channels": [[16, 32], [32, 64], [64, 128]]},
    "gru": _DECAY | _SMOOTHING | {"model.dropout": (0.0, 0.5)},
    "transformer": _DECAY | _SMOOTHING | {"model.dropout": (0.0, 0.4), "train.warmup": (0.0, 0.3)},
    "encoder": {},
    "seq2seq": {},
}
"""Beside `train.lr` and `train.epochs`, whose ranges follow from the data."""
_NOT_SEARCHED = {"kind", "learn_valid", *ClassifierTraining.model_fields, *TranslatorTraining.model_fields}
_FIXED = {"model.kind", "train.seed", "train.learn_valid"}


def search_space(kind: type[Model], configs: Mapping[str, Config], defaults: Mapping[str, Any]) -> Space:
    """`configs` holds the run's settled `model` and `train`, and `defaults` is the kind's for this data."""
    fields = {
        f"{group}.{name}": field for group in configs for name, field in type(configs[group]).model_fields.items()
    }
    now = current_settings(configs)
    if (stated := getattr(kind, "search_space", None)) is not None:
        return _checked(stated, [key for key in fields if key not in _FIXED], f"{kind.__name__}.search_space")
    rates, epochs = (
        [now[f"train.{name}"], defaults.get(name, fields[f"train.{name}"].default)] for name in ("lr", "epochs")
    )
    reach = 3 if "pretrained" in kind.reads else 5
    space: Space = {
        "train.lr": (min(rates) / reach, max(rates) * float(reach)),
        "train.epochs": (max(1, min(epochs) // 2), 2 * max(epochs) + 1),
    }
    if (table := _BUILT_IN.get(now["model.kind"])) is not None:
        space |= {key: values for key, values in table.items() if key in fields}  # An edited kind may lack one.
    elif "pretrained" not in kind.reads:
        own = {key: _around(now[key], field) for key, field in fields.items() if key[6:] not in _NOT_SEARCHED}
        space |= {key: values for key, values in own.items() if values} | (_DECAY if kind.uses_autograd else {})
    return {key: _holding(values, now[key]) for key, values in space.items()}


def current_settings(configs: Mapping[str, Config]) -> Settings:
    dumped = {group: config.model_dump(mode="json") for group, config in configs.items()}
    return {f"{group}.{name}": value for group in dumped for name, value in dumped[group].items()}


def distributions(space: Space) -> dict[str, BaseDistribution]:
    """A choice is known to Optuna by its JSON. A range above 0 is searched on a logarithmic scale."""
    found: dict[str, BaseDistribution] = {}
    for key, values in space.items():
        if isinstance(values, list):
            found[key] = CategoricalDistribution(list(dict.fromkeys(map(json.dumps, values))))
        else:
            make: Any = IntDistribution if all(isinstance(end, int) for end in values) else FloatDistribution
            found[key] = make(*values, log=values[0] > 0)
    return found


def from_point(point: Mapping[str, Any], space: Space) -> Settings:
    """Rounded, so that what is tried is what `params.yaml` gets."""

    def value(key: str) -> Any:
        if isinstance(values := space[key], list):
            return json.loads(point[key])
        return point[key] if isinstance(point[key], int) else min(max(float(f"{point[key]:.2g}"), values[0]), values[1])

    return {key: value(key) for key in space}


def to_point(settings: Settings, space: Space) -> dict[str, Any]:
    return {key: json.dumps(settings[key]) if isinstance(space[key], list) else settings[key] for key in space}


def _around(value: object, field: FieldInfo) -> Any:
    """Values near this one that the field allows, or None for a setting that gives no hint of what is sensible."""
    limits = {
        name: getattr(rule, name) for rule in field.metadata for name in ("ge", "gt", "le", "lt") if hasattr(rule, name)
    }
    low, high = limits.get("ge", limits.get("gt", 0)), limits.get("le", limits.get("lt", float("inf")))
    if get_origin(field.annotation) is Literal:
        return list(get_args(field.annotation)) if len(get_args(field.annotation)) > 1 else None
    if isinstance(value, bool):
        return [False, True]
    if isinstance(value, int):
        near = [value // 2, value * 2] if value >= 8 else [value - 1, value + 1]
        return [one for one in near if max(low + ("gt" in limits), min(value, 1)) <= one <= high - ("lt" in limits)]
    if isinstance(value, float):
        ends = (0.0, 0.6) if 0 <= value < 1 and high == 1 else (value / 3, value * 3)
        start, end = max(ends[0], low + 1e-6 * ("gt" in limits)), min(ends[1], high - 1e-6 * ("lt" in limits))
        return (float(start), float(end)) if start < end else None
    return None


def _holding(values: Any, value: Any) -> Any:
    """Widened, so that the run's own settings are a point of the search."""
    if isinstance(values, list):
        return [value, *(one for one in values if one != value)]
    return min(values[0], value), max(values[1], value)


def _checked(stated: object, keys: list[str], where: str) -> Space:
    if not isinstance(stated, Mapping) or not stated:
        raise UserError(f'{where}: must be a map, such as {{"train.lr": (0.001, 0.1), "model.width": [64, 128]}}')
    for key, values in stated.items():
        choose(key, keys, where)
        numbers = isinstance(values, tuple) and len(values) == 2 and all(isinstance(end, Real) for end in values)
        if not (values[0] < values[1] if numbers else isinstance(values, list) and values):
            raise UserError(f"{where}: {key} must be a tuple (lowest, highest) or a list of choices, not {values!r}")
    return dict(stated)
