"""The columns that a format has by its nature, so that `textmill add` need not be told them."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from textmill.config import parse
from textmill.sources.formats.archives import is_container, open_members
from textmill.sources.formats.class_folders import class_folders
from textmill.sources.formats.contents import MAX_TABLES, chosen_members, data_files
from textmill.sources.formats.fasttext import has_several_labels
from textmill.sources.formats.languages import file_language
from textmill.sources.formats.names import named_format
from textmill.sources.formats.opening import input_format
from textmill.sources.formats.pairs import Languages
from textmill.sources.reading import File, ReadOptions, plain_name
from textmill.sources.settings import COLUMN_KEYS


def with_implied_columns(paths: dict[str, list[Path]], settings: dict[str, Any]) -> dict[str, Any]:
    """`paths` are by split. What the user has named stays."""
    given = settings.keys() & COLUMN_KEYS
    if len(given) > 1:
        return settings
    options = parse(ReadOptions, {key: settings[key] for key in settings.keys() & ReadOptions.model_fields}, "option")
    implied = _pair_columns(*paths["train"]) if len(paths["train"]) == 2 else _columns(paths, options)
    if given & {"label", "labels"} and "text" in implied:
        return {"text": "text", **settings}
    return {**implied, **settings} if given <= implied.keys() else settings


def _pair_columns(first: Path, second: Path) -> dict[str, str]:
    if named_format(first) == "json":
        return _named(file_language(first), file_language(second))
    return _named(plain_name(first).suffix[1:], plain_name(second).suffix[1:])


def _named(origin: str | None, target: str | None) -> dict[str, str]:
    if origin and target and origin.lower() != target.lower():
        return {"from": origin, "to": target}
    return {"from": "source", "to": "target"}


def _columns(paths: dict[str, list[Path]], options: ReadOptions) -> dict[str, str]:
    with ExitStack() as stack:
        files: list[File] = []
        for path, *_ in paths.values():
            if not is_container(path):
                files.append(path)
                continue
            members = chosen_members(path, stack.enter_context(open_members(path)), options.member)
            if not files and class_folders(members):
                return {"text": "text", "label": "label", "id": "file"}
            files += list(data_files(members).values())[:MAX_TABLES]
        kinds = [input_format(file, options.encoding) for file in files]
        if labelled := [file for file, kind in zip(files, kinds, strict=True) if kind == "fasttext"]:
            several = any(has_several_labels(file, options.encoding) for file in labelled)
            return {"text": "text", "labels" if several else "label": "label"}
        return next((_named(*stated) for file in files for stated in _languages(file, options.encoding)), {})


def _languages(file: File, encoding: str) -> Iterator[Languages]:
    """Once, if the file is one of translations. gettext's messages are English unless its header says otherwise."""
    match named_format(file):
        case "po":
            from textmill.sources.formats.po import Catalog

            origin, target = Catalog(file, encoding).languages
            yield origin or "en", target or file_language(file)
        case "xliff":
            from textmill.sources.formats.xliff import Xliff

            yield next((unit.languages for unit in Xliff(file).units()), (None, None))
        case "tmx":
            from textmill.sources.formats.tmx import tmx_languages

            yield tmx_languages(file)
