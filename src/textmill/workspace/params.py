"""Reading `params.yaml`."""

import io
import re
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field
from ruamel.yaml import YAML, YAMLError

from textmill.config import Config, as_map, choose, parse
from textmill.errors import UserError

PARAMS = Path("params.yaml")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")
_ENTRY_KEYS = {"datasets": ("source", "tokenize", "vocab"), "runs": ("dataset", "model", "train", "evaluate")}


class EvaluateConfig(Config):
    split: Literal["test", "valid"] = "test"
    """`valid` is for tuning. Its figures are named `valid_...`, so that they never pass for test figures."""
    folds: int | None = Field(None, ge=2, le=20)
    """Also cross-validate on the train and validation rows, at the cost of this many trainings."""


def read_params(path: Path = PARAMS) -> dict[str, dict[str, Any]]:
    """The maps `sources`, `datasets` and `runs`, read as YAML 1.2 like DVC does."""
    if not path.is_file():
        raise UserError(f"no {path} here; run this in a project, or start one with `textmill init DIR`")
    try:
        params = deepcopy(_parse_yaml(path.read_bytes()))
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    _check_keys(params, ("sources", "datasets", "runs"), str(path))
    for section, entries in params.items():
        if not isinstance(entries, dict):
            raise UserError(f"{section}: must be a map of names; write {{}} for none")
        if odd := [name for name in entries if not isinstance(name, str)]:
            raise UserError(f"{section}: YAML does not read {odd[0]} as a name; put it in quotes")
    return dict(params)


@lru_cache(maxsize=1)
def _parse_yaml(content: bytes) -> Any:
    """A stage asks for several entries, and parsing takes longer than many a small stage's work."""
    stream = io.BytesIO(content)
    stream.name = str(PARAMS)  # For the messages.
    return YAML(typ="safe").load(stream)


def read_entry(section: str, name: str, path: Path = PARAMS) -> dict[str, Any]:
    """One entry of `params.yaml`, such as `runs.NAME`. Its consumers validate the values."""
    entries = read_params(path)[section]
    entry = entries[choose(name, entries, section)]
    if not NAME.fullmatch(name):
        raise UserError(f"{section}.{name}: a name may hold only letters, digits, '-' and '_'")
    if section == "runs" and "code" in as_map(entry, f"runs.{name}"):
        raise UserError(f"runs.{name}.code: this key is no longer used; delete it, or run `textmill upgrade`")
    if section in _ENTRY_KEYS:
        _check_keys(entry, _ENTRY_KEYS[section], f"{section}.{name}")
    return as_map(entry, f"{section}.{name}")


def split_settings(entry: dict[str, Any], key: str) -> tuple[str, dict[str, Any]]:
    """A run's `evaluate` map as the split to score and the predictor's settings."""
    settings = as_map(entry["evaluate"], key)
    rest = {name: value for name, value in settings.items() if name not in EvaluateConfig.model_fields}
    return evaluate_config(entry, key).split, rest


def evaluate_config(entry: dict[str, Any], key: str) -> EvaluateConfig:
    """The part of a run's `evaluate` map that is not the predictor's."""
    settings = as_map(entry["evaluate"], key)
    return parse(
        EvaluateConfig, {name: settings[name] for name in EvaluateConfig.model_fields if name in settings}, key
    )


def _check_keys(values: object, keys: tuple[str, ...], where: str) -> None:
    found = as_map(values, where)
    for name in found:
        choose(name, keys, where)
    for name in keys:
        if name not in found:
            raise UserError(f"{where}: the key {name!r} is required")
