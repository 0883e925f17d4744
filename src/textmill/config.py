"""Reading `params.yaml`, with errors that name the key and the valid choices."""

import io
import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from ruamel.yaml import YAML, YAMLError

from textmill.errors import UserError

PARAMS = Path("params.yaml")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")
_ENTRY_KEYS = {
    "datasets": ("source", "tokenize", "vocab"),
    "runs": ("dataset", "code", "model", "train", "evaluate"),
}


class Config(BaseModel):
    """A frozen group of settings that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_numbers(cls, value: object, info: ValidationInfo) -> object:
        """Pydantic would take `true` for 1."""
        if isinstance(value, bool) and "bool" not in str(cls.model_fields[info.field_name or ""].annotation):
            raise ValueError(f"should be a number or a name, not {str(value).lower()}")
        return value


C = TypeVar("C", bound=Config)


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
    if section in _ENTRY_KEYS:
        _check_keys(entry, _ENTRY_KEYS[section], f"{section}.{name}")
    return as_map(entry, f"{section}.{name}")


def choose(value: object, choices: Iterable[str], key: str) -> str:
    """`value`, if it is one of `choices`."""
    names = [str(choice) for choice in choices]
    if not isinstance(value, str) or value not in names:
        raise UserError(f"{key}: {value!r} is unknown; choose from {', '.join(names) or '(none yet)'}")
    return value


def as_map(values: object, key: str) -> dict[str, Any]:
    """A group of settings as a dict. An empty YAML value counts as no settings."""
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise UserError(f"{key}: must be a map of settings, not {values!r}")
    return dict(values)


def parse(config: type[C], values: object, key: str) -> C:
    """Validate the settings found at the dotted path `key`."""
    try:
        return config.model_validate(as_map(values, key))
    except ValidationError as error:
        raise UserError("\n".join(_explain(config, key, fault) for fault in error.errors())) from None


def _explain(config: type[Config], key: str, fault: Mapping[str, Any]) -> str:
    where = ".".join([key, *map(str, fault["loc"])])
    if fault["type"] == "extra_forbidden":
        return f"{where}: unknown key; choose from {', '.join(_keys_at(config, fault['loc'][:-1])) or '(none)'}"
    if fault["type"] == "missing":
        return f"{where}: is required"
    if fault["type"] == "value_error":
        return f"{where}: {fault['ctx']['error']}"
    return f"{where}: {fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"


def _keys_at(config: type[Config], path: Iterable[object]) -> list[str]:
    """The keys that the group nested at `path` accepts."""
    for part in path:
        for name, field in config.model_fields.items():
            if part == (field.alias or name):
                config = next(_configs_in(field.annotation), config)
                break
    return [field.alias or name for name, field in config.model_fields.items()]


def _configs_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, Config):
        yield annotation
    for argument in get_args(annotation):
        yield from _configs_in(argument)


def _check_keys(values: object, keys: tuple[str, ...], where: str) -> None:
    found = as_map(values, where)
    for name in found:
        choose(name, keys, where)
    for name in keys:
        if name not in found:
            raise UserError(f"{where}: the key {name!r} is required")
