"""A model whose `precision` is out of reach answers nothing, though its main score is as good as ever."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from textmill.runtime.abstaining import read_tradeoff


def is_mute(settings: Mapping[str, Any], bundle_folder: Callable[[], Path]) -> bool:
    """The bundle is asked for only if the settings have a precision."""
    if not (precision := settings.get("precision")):
        return False
    return read_tradeoff([bundle_folder()], "evaluate.precision").cutoff(precision) == math.inf
