"""The run `RUN-tuned`, which `textmill tune` writes into `params.yaml`."""

import re
from collections.abc import Mapping
from typing import Any

from filelock import FileLock

from textmill.errors import UserError
from textmill.files import read_json, write_json
from textmill.project.changes import changing
from textmill.project.params_text import with_entry, with_entry_replaced
from textmill.workspace.layout import PARAMS_LOCK, tuning_dir
from textmill.workspace.params import PARAMS, read_params

_MARK = "Written by `textmill tune`, which replaces it."


def tuned_name(run: str) -> str:
    return f"{run}-tuned"


def params_with_tuned(run: str, entry: Mapping[str, Any]) -> str:
    """The text of `params.yaml` with this entry. A run of that name is replaced only if tuning wrote it."""
    name, params, text = tuned_name(run), read_params(), PARAMS.read_bytes().decode()
    if name not in params["runs"] and name not in params["datasets"]:
        return with_entry(text, "runs", name, dict(entry), _MARK)
    marked = re.search(rf"""^\s+["']?{name}["']?\s*:.*{re.escape(_MARK)}""", text, re.MULTILINE)
    written = tuning_dir(run) / "written.json"  # A tool that rewrites the file may drop its comments.
    if name in params["runs"] and (marked or (written.is_file() and read_json(written) == params["runs"][name])):
        return with_entry_replaced(text, "runs", name, dict(entry))
    raise UserError(f"params.yaml already has {name}, which tuning did not write; rename it, or delete it")


def write_tuned(run: str, entry: Mapping[str, Any]) -> None:
    with FileLock(PARAMS_LOCK), changing({PARAMS: params_with_tuned(run, entry).encode()}):
        write_json(tuning_dir(run) / "written.json", entry)
