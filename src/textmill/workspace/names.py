"""The names in `params.yaml` become folders, and macOS and Windows cannot make every folder that Linux can."""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from textmill.workspace.params import PARAMS

_DEVICE = re.compile(r"con|prn|aux|nul|com[1-9]|lpt[1-9]", re.IGNORECASE)
_SIDE_BY_SIDE = ("sources",), ("datasets", "runs")
"""The sections whose entries have folders in one parent."""


def unusable_names(params: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """A message for each that this machine cannot keep."""
    ignores_case = PARAMS.with_name(PARAMS.name.upper()).exists()
    for sections in _SIDE_BY_SIDE:
        spellings: dict[str, str] = {}
        for section, name in ((one, key) for one in sections for key in params[one]):
            if ignores_case and (first := spellings.setdefault(name.lower(), name)) != name:
                yield f"{section}.{name}: this disk takes {name} and {first} for one folder; rename one"
            if sys.platform == "win32" and _DEVICE.fullmatch(name):
                yield f"{section}.{name}: Windows keeps this name for a device; rename it"
