"""The language that a file is named for."""

import os
import re
from pathlib import PurePath

from textmill.languages import language
from textmill.sources.formats.names import is_text
from textmill.sources.reading import File, plain_name

_TAG = r"[A-Za-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?"


def file_language(path: File, folder: PurePath | None = None) -> str | None:
    """By its name, or else by its folder's, as in `de/common.json`. `folder` stands in for the one that holds it."""
    folder = PurePath(os.path.abspath(str(path))).parent if folder is None else folder
    name = (folder.parent if folder.name == "LC_MESSAGES" else folder).name
    return _in_name(path) or (name if language(name) else None)


def _in_name(path: File) -> str | None:
    """As it is written in `train.de`, `de.json`, `app_pt_BR.arb` or `messages.de.json`."""
    name = plain_name(path)
    if is_text(path) and name.suffix.lower() != ".txt":
        return name.suffix[1:] if language(name.suffix[1:]) else None
    if language(name.stem):
        return name.stem
    endings = (found[1] for found in re.finditer(rf"(?<![A-Za-z])(?=({_TAG})$)", name.stem))
    return next(filter(language, endings), None)
