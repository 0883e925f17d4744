"""Groups of settings, with errors that name the key and the nearest right word."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from textmill.errors import UserError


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


def choose(value: object, choices: Iterable[str], key: str) -> str:
    """`value`, if it is one of `choices`."""
    names = [str(choice) for choice in choices]
    if not isinstance(value, str) or value not in names:
        raise UserError(f"{key}: {value!r} is unknown; {_advice(value, names)}")
    return value


def _advice(wrong: object, names: list[str]) -> str:
    return f"choose from {', '.join(names) or '(none)'}{nearest(wrong, names)}"


def nearest(wrong: object, names: list[str]) -> str:
    """A question to end a message with, if one of `names` is much like `wrong`."""
    folded = {name.lower(): name for name in names}
    return "".join(f". Did you mean {folded[name]!r}?" for name in get_close_matches(str(wrong).lower(), folded, 1))


def as_map(values: object, key: str) -> dict[str, Any]:
    """A group of settings as a dict. An empty YAML value counts as no settings."""
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise UserError(f"{key}: must be a map of settings, not {values!r}")
    return dict(values)


def parse[C: Config](config: type[C], values: object, key: str) -> C:
    """Validate the settings found at the dotted path `key`."""
    try:
        return config.model_validate(as_map(values, key))
    except ValidationError as error:
        raise UserError("\n".join(_explain(config, key, fault) for fault in error.errors())) from None


def _explain(config: type[Config], key: str, fault: Mapping[str, Any]) -> str:
    where = ".".join([key, *map(str, fault["loc"])])
    if fault["type"] == "extra_forbidden":
        return f"{where}: unknown key; {_advice(fault['loc'][-1], _keys_at(config, fault['loc'][:-1]))}"
    if fault["type"] == "missing":
        return f"{where}: is required"
    if fault["type"] == "value_error":
        return f"{where}: {fault['ctx']['error']}"
    choices = re.findall("'(.*?)'", fault["ctx"]["expected"]) if fault["type"] == "literal_error" else []
    return f"{where}: {fault['msg'].removeprefix('Input ')}, not {fault['input']!r}{nearest(fault['input'], choices)}"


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
