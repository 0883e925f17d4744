"""From the arguments of `textmill add` to an entry of `sources`, and a first reading of its rows."""

import filecmp
from collections import Counter
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textmill.config import parse
from textmill.errors import UserError
from textmill.sources.categories import find_categories
from textmill.sources.fetch import Summary, parse_source, write_splits
from textmill.sources.files import FilesSource
from textmill.sources.formats.archives import own_files
from textmill.sources.formats.languages import file_language
from textmill.sources.formats.names import named_format
from textmill.sources.implied import with_implied_columns
from textmill.sources.reading import ReadOptions, Table, are_numbers
from textmill.sources.rows import read_blocks
from textmill.sources.settings import COLUMN_KEYS, ColumnSource, Source, as_list, makes_a_task
from textmill.sources.table import open_table

HUB = "hf://"
_HUB_ONLY = ("train", "config", "revision")
_FILES_ONLY = tuple(ReadOptions.model_fields)


@dataclass
class NewSource:
    entry: dict[str, Any]
    paths: dict[str, list[Path]] = field(default_factory=dict)
    """The user's files, by split."""
    copies: dict[str, Path] = field(default_factory=dict)
    """The same files, by their names in the source's folder."""


def plan_source(name: str, splits: dict[str, list[str]], settings: dict[str, Any]) -> NewSource:
    new = _plan_reading(name, splits, settings)
    if "features" in settings and (categories := _categories(name, new)):
        new.entry["categories"] = categories
    return new


def _categories(name: str, new: NewSource) -> list[str]:
    """They are written down, so that later rows cannot change what a column is."""
    source = parse_source(name, new.entry)
    assert isinstance(source, ColumnSource) and source.features
    given, first = source.describe().categories, len(source.text or ())
    with TemporaryDirectory() as scratch, closing(_tables(name, source, new.paths, Path(scratch))) as tables:
        table = next(tables)[1]
        open_columns = {
            column: table.positions[at] for at, column in enumerate(source.features, first) if column not in given
        }
        found = find_categories(table, open_columns, source.decimal)
    return [column for column in source.features if column in given or column in found]


def _tables(name: str, source: Source, paths: dict[str, list[Path]], scratch: Path) -> Generator[tuple[str, Table]]:
    yield from source.read(paths) if paths and isinstance(source, FilesSource) else source.tables(name, scratch)


def _plan_reading(name: str, splits: dict[str, list[str]], settings: dict[str, Any]) -> NewSource:
    hub = splits["train"][0].startswith(HUB)
    for key in _FILES_ONLY if hub else _HUB_ONLY:
        if key in settings:
            raise UserError(f"--{key} is only for {'files' if hub else 'a hub set, given as hf://OWNER/SET'}")
    if hub:
        if any(len(given) > 1 for given in splits.values()):
            raise UserError("give one hub set, and one name of a split for each of --valid and --test")
        path = splits["train"][0].removeprefix(HUB).removeprefix("datasets/")
        chosen = {split: None if given == ["none"] else given[0] for split, given in splits.items() if split != "train"}
        return NewSource({"kind": "hub", "folder": f"data/{name}", "path": path, **chosen, **_columns(settings, None)})
    paths = {split: list(map(_existing, given)) for split, given in splits.items()}
    _check_distinct(paths)
    settings = with_implied_columns(paths, settings)
    new = NewSource({"kind": "files", "folder": f"data/{name}"}, paths)
    places = {path: _language_folder(path) if len(files) == 2 else "" for files in paths.values() for path in files}
    uses = Counter((places[path], path.name.casefold()) for files in paths.values() for path in files)
    for split, files in paths.items():
        names = [
            places[path] + f"{split}{n}-" * (uses[places[path], path.name.casefold()] > 1) + path.name
            for n, path in enumerate(files, 1)
        ]
        for copy, file in zip(names, files, strict=True):
            new.copies |= own_files(copy, file)
        new.entry[split] = names if len(names) > 1 else names[0]
    new.entry.update(_columns(settings, paths["train"][0] if len(paths["train"]) == 1 else None))
    return new


def _language_folder(path: Path) -> str:
    """The copy of a locale file keeps the folder that alone tells its language."""
    tag = file_language(path)
    return f"{tag}/" if named_format(path) == "json" and tag != file_language(path, Path()) else ""


def _columns(settings: dict[str, Any], table: Path | None) -> dict[str, Any]:
    """`--text` and `--labels` come as they were typed, and each value may name several columns."""
    if not makes_a_task({key for key in COLUMN_KEYS if settings.get(key)}):
        raise UserError(
            "name the columns: --text COL, --features A,B or both, with --label COL or --labels COL; "
            "or --from COL --to COL"
        )
    for key in settings.keys() & {"text", "labels"}:
        typed = as_list(settings[key])
        names = list(dict.fromkeys(name for value in typed for name in _named(value, table, settings)))
        settings = settings | {key: names if len(names) > 1 else names[0]}
    return settings


def _named(value: str, table: Path | None, settings: dict[str, Any]) -> list[str]:
    """A comma separates names, unless the table has a column of this very name."""
    if "," not in value:
        return [value]
    options = {key: settings[key] for key in settings.keys() & ReadOptions.model_fields}
    with suppress(UserError):
        if table:
            with open_table(table, [value], parse(ReadOptions, options, "option")) as found:
                if len(found.header) > 1:
                    return [value]
    return [name.strip() for name in value.split(",")]


def _existing(file: str) -> Path:
    if "://" in file:
        raise UserError(f"{file}: download the file first, or write it in params.yaml as {{url: ..., sha256: ...}}")
    if (path := Path(file)).is_dir():
        return path.resolve() if path.name in ("", "..") else path
    if not path.is_file():
        raise UserError(f"{file} is {'not a plain file' if path.exists() else 'not found'}; give a file's path")
    return path


def _check_distinct(paths: dict[str, list[Path]]) -> None:
    for split, files in paths.items():
        if len(files) > 2:
            raise UserError(f"{split} has {len(files)} files; give one table, or two text files whose lines pair up")
    for (one, first), (other, second) in combinations(paths.items(), 2):
        if first[0].samefile(second[0]) or filecmp.cmp(first[0], second[0], shallow=False):
            raise UserError(
                f"{first[0]} and {second[0]} are the same, so {other} would repeat {one}; "
                f"leave --{other} out to have it carved from train"
            )


def read_source(name: str, source: Source, paths: dict[str, list[Path]]) -> tuple[Summary, list[tuple[str, str]]]:
    """What fetch will find, and some rows of train. Errors name the user's own `paths`, if there are any."""
    with TemporaryDirectory() as folder, TemporaryDirectory() as scratch:
        summary = write_splits(name, source, _tables(name, source, paths, Path(scratch)), Path(folder))
        block = next(read_blocks(Path(folder, "train.parquet"), ["input", "target"]))
    if paths and isinstance(source, FilesSource):
        _check_headless(source, paths["train"], summary)
    return summary, list(zip(block["input"], block["target"], strict=True))


def _check_headless(source: FilesSource, files: list[Path], summary: Summary) -> None:
    """Column numbers imply that there is no header. A first label that never returns suggests that there is one."""
    if source.header is not None or source.to or len(files) > 1 or not are_numbers(source.columns()):
        return
    with closing(source.read({"train": files})) as tables:
        table = next(tables)[1]
        label = next((cell for _, cells in table.rows if (cell := cells[table.positions[-1]].strip())), "")
    classes = sum((Counter(facts["classes"]) for facts in summary["splits"].values()), Counter[str]())
    if [name for name, count in classes.items() if count == 1] == [label] and classes.total() > 5:
        raise UserError(
            f"{files[0]}: only the first row has the label {label!r}. If that row is a header, pass --header; "
            "if it is data, pass --no-header"
        )
