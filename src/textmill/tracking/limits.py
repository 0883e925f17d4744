"""The most that one request may ask of a served model."""

import math
import os
from dataclasses import dataclass, fields, replace

from textmill.errors import UserError
from textmill.runtime.predictor import MOST_CANDIDATES, Predictor

_FREE_CANDIDATES = 10
_EXPLAINING = 50
"""About how many predictions it takes to explain one."""


@dataclass(frozen=True)
class Limits:
    """The variable `TEXTMILL_MAX_NAME` overrides each."""

    rows: int
    characters: int
    """Of all the inputs together."""
    text: int
    """The characters of one input, which cannot be interrupted for other requests."""
    bytes: int = 16_000_000
    """Of the request's body."""

    def overridden(self) -> Limits:
        given = {field.name: os.environ.get(_variable(field.name)) for field in fields(self)}
        for name, value in given.items():
            if value and not (value.isdecimal() and int(value) > 0):
                raise UserError(f"{_variable(name)} must be a whole number above 0, not {value!r}")
        return replace(self, **{name: int(value) for name, value in given.items() if value})

    def check(self, name: str, size: int, cost: int = 1) -> None:
        """Refuse a `size` over the limit of this name. Each input is `cost` times the usual work."""
        if size > (most := max(getattr(self, name) // cost, 1)):
            unit = "characters in one input" if name == "text" else name
            raise UserError(
                f"the request has {size:,} {unit}, and the limit is {most:,}{' with these params' * (cost > 1)}. "
                f"Send less at a time, or start the server with a higher {_variable(name)}"
            )


_DEFAULTS = {
    ("classification", False): Limits(rows=10_000, characters=10_000_000, text=1_000_000),
    ("classification", True): Limits(rows=1_000, characters=200_000, text=50_000),
    ("translation", False): Limits(rows=1_000, characters=100_000, text=10_000),
    ("translation", True): Limits(rows=200, characters=20_000, text=2_500),
}
"""By task, and whether the model is pretrained. They aim well below the minute after which MLflow gives up."""


def default_limits(predictor: Predictor) -> Limits:
    task = "translation" if predictor.task == "translation" else "classification"
    return _DEFAULTS[task, predictor.codec.tokenize.kind == "pretrained"]


def cost_of(top: int, explain: bool) -> int:
    """How many plain answers one answer with these params counts as."""
    if not 0 <= top <= MOST_CANDIDATES:
        raise UserError(f"top must be from 0 to {MOST_CANDIDATES}, not {top}")
    return _EXPLAINING if explain else max(math.ceil(top / _FREE_CANDIDATES), 1)


def _variable(name: str) -> str:
    return f"TEXTMILL_MAX_{name.upper()}"
