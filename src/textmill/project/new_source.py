"""From the arguments of `textmill add` to an entry of `sources`, and a first reading of its rows."""

import filecmp
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textmill.errors import UserError
from textmill.sources.fetch import Summary, write_splits
from textmill.sources.files import FilesSource
from textmill.sources.reading import are_numbers
from textmill.sources.rows import read_blocks
from textmill.sources.settings import Source
from textmill.sources.table import open_table

HUB = "hf://"
_HUB_ONLY = ("config", "revision")
_FILES_ONLY = ("encoding", "quoting", "header", "sheet")


@dataclass
class NewSource:
    entry: dict[str, Any]
    paths: dict[str, list[Path]] = field(default_factory=dict)
    """The user's files, by split."""
    copies: dict[str, Path] = field(default_factory=dict)
    """The same files, by their names in the source's folder."""


def plan_source(name: str, splits: dict[str, list[str]], settings: dict[str, Any]) -> NewSource:
    hub = splits["train"][0].startswith(HUB)
    for key in _FILES_ONLY if hub else _HUB_ONLY:
        if key in settings:
            raise UserError(f"--{key} is only for {'files' if hub else 'a hub set, given as hf://OWNER/SET'}")
    if hub:
        if any(len(given) > 1 for given in splits.values()):
            raise UserError("give one hub set, and one name of a split for each of --valid and --test")
        path = splits["train"][0].removeprefix(HUB).removeprefix("datasets/")
        chosen = {split: None if given == ["none"] else given[0] for split, given in splits.items() if split != "train"}
        return NewSource({"kind": "hub", "folder": f"data/{name}", "path": path, **chosen, **_columns(settings)})
    paths = {split: list(map(_existing, given)) for split, given in splits.items()}
    _check_distinct(paths)
    if len(paths["train"]) == 2 and not {"text", "label", "from", "to"} & settings.keys():
        endings = [Path(path.name.removesuffix(".gz")).suffix[1:] for path in paths["train"]]
        names = endings if all(endings) and len(set(endings)) == 2 else ["source", "target"]
        settings = {"from": names[0], "to": names[1], **settings}
    new = NewSource({"kind": "files", "folder": f"data/{name}"}, paths)
    uses = Counter(path.name.casefold() for files in paths.values() for path in files)
    for split, files in paths.items():
        names = [f"{split}{n}-" * (uses[path.name.casefold()] > 1) + path.name for n, path in enumerate(files, 1)]
        new.copies.update(zip(names, files, strict=True))
        new.entry[split] = names if len(names) > 1 else names[0]
    new.entry.update(_columns(settings))
    return new


def _columns(settings: dict[str, Any]) -> dict[str, Any]:
    given = {key for key in ("text", "label", "from", "to", "features") if settings.get(key)}
    if given not in ({"text", "label"}, {"from", "to"}, {"features", "label"}):
        raise UserError("name the columns: --text COL --label COL, --from COL --to COL, or --features A,B --label COL")
    return settings


def _existing(file: str) -> Path:
    if "://" in file:
        raise UserError(f"{file}: download the file first, or write it in params.yaml as {{url: ..., sha256: ...}}")
    if not Path(file).is_file():
        raise UserError(f"{file} is {'not a plain file' if Path(file).exists() else 'not found'}; give a file's path")
    return Path(file)


def _check_distinct(paths: dict[str, list[Path]]) -> None:
    for split, files in paths.items():
        if len(files) > 2:
            raise UserError(f"{split} has {len(files)} files; give one table, or two text files whose lines pair up")
    for (one, first), (other, second) in combinations(paths.items(), 2):
        if filecmp.cmp(first[0], second[0], shallow=False):
            raise UserError(
                f"{first[0]} and {second[0]} are the same, so {other} would repeat {one}; "
                f"leave --{other} out to have it carved from train"
            )


def read_source(name: str, source: Source, paths: dict[str, list[Path]]) -> tuple[Summary, list[tuple[str, str]]]:
    """What fetch will find, and some rows of train. Errors name the user's own `paths`, if there are any."""
    with TemporaryDirectory() as folder, TemporaryDirectory() as scratch:
        own = source if paths and isinstance(source, FilesSource) else None
        tables = own.read(paths) if own else source.tables(name, Path(scratch))
        summary = write_splits(name, source, tables, Path(folder))
        block = next(read_blocks(Path(folder, "train.parquet"), ["input", "target"]))
    if own:
        _check_headless(own, paths["train"], summary)
    return summary, list(zip(block["input"], block["target"], strict=True))


def _check_headless(source: FilesSource, files: list[Path], summary: Summary) -> None:
    """Column numbers imply that there is no header. A first label that never returns suggests that there is one."""
    if source.header is not None or not source.label or len(files) > 1 or not are_numbers(source.columns()):
        return
    with open_table(files[0], source.columns(), source) as table:
        label = next(cell for _, cells in table.rows if (cell := cells[table.positions[-1]].strip()))
    classes = sum((Counter(facts["classes"]) for facts in summary["splits"].values()), Counter[str]())
    if [name for name, count in classes.items() if count == 1] == [label] and classes.total() > 5:
        raise UserError(
            f"{files[0]}: only the first row has the label {label!r}. If that row is a header, pass --header; "
            "if it is data, pass --no-header"
        )
