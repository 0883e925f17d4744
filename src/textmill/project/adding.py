"""`textmill add`: everything is checked first, and then changed together or not at all."""

import filecmp
import re
import shutil
from collections.abc import Sequence
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from textmill.config import as_map
from textmill.errors import UserError
from textmill.files import replacing, replacing_dir
from textmill.pipeline.check import takes
from textmill.project.changes import changing, read_if_there
from textmill.project.defaults import choose_kinds, dataset_entry, run_entry
from textmill.project.files import with_our_lines
from textmill.project.new_source import NewSource, plan_source, read_source
from textmill.project.offer import Sample, take_offer
from textmill.project.params_text import with_entry
from textmill.runtime.schema import Schema
from textmill.sources.fetch import parse_source
from textmill.sources.summary import describe_summary
from textmill.tasks.choice import task_of
from textmill.workspace.layout import CODE, ORIGINALS, PARAMS_LOCK
from textmill.workspace.params import NAME, PARAMS, read_params
from textmill.workspace.tools import dvc

MAX_NAME = 100
Params = dict[str, dict[str, Any]]
Entries = dict[tuple[str, str], dict[str, Any]]
"""By section and name."""


def add_runs(
    root: Path,
    name: str,
    splits: dict[str, list[str]],
    settings: dict[str, Any],
    kinds: Sequence[str] = (),
    pretrained: str | None = None,
) -> list[str]:
    """Add the source `name`, unless it is there, and runs on it. `splits` holds paths as the user typed them."""
    if not NAME.fullmatch(name) or len(name) > MAX_NAME:
        raise UserError(
            f"{name!r} cannot name a source: use up to {MAX_NAME} letters, digits, '-' and '_'. "
            "The form is `textmill add NAME FILE ...`"
        )
    _read_params(root)
    with FileLock(root / PARAMS_LOCK):  # Two at once would each drop the other's entries.
        params = _read_params(root)
        new = _new_source(root, name, splits, settings, params)
        source = parse_source(name, new.entry if new else as_map(params["sources"][name], f"sources.{name}"))
        schema = source.describe()
        task = task_of(schema)

        @cache
        def sample() -> Sample:
            with chdir(Path.cwd() if new and new.paths else root):
                summary, rows = read_source(name, source, new.paths if new else {})
            print(describe_summary(name, summary), _preview(schema, rows), sep="\n")
            return Sample(rows, summary["splits"]["train"]["rows"])

        runs = _run_names(name, choose_kinds(task, kinds, pretrained, root / CODE), bool(kinds), pretrained, params)
        entries: Entries = {("sources", name): new.entry} if new else {}
        copies: dict[Path, Path] = {}
        if new:
            sample()
        for kind, run in runs.items():
            needs = takes(kind, root / CODE)
            if needs.reads[0] != "pretrained":
                wanted = dataset_entry(name, task, needs, lambda: task.texts(sample().rows))
            else:
                unasked = not kinds and not pretrained and len(runs) > 1
                try:
                    tokenize, copies = take_offer(root, schema, sample(), pretrained, only_if_quick=unasked)
                except UserError as error:
                    if not unasked:
                        raise
                    print(f"\nThe run {run} is left out: {error}. To add it:\n\n  textmill add {name} --model {kind}")
                    continue
                wanted = {"source": name, "tokenize": tokenize, "vocab": {}}
            dataset = _dataset_name(wanted, params)
            if dataset not in params["datasets"]:
                params["datasets"][dataset] = entries["datasets", dataset] = wanted
            entries["runs", run] = run_entry(dataset, task, kind, needs)
        _apply(root, name, new, entries, copies)
    return [key for section, key in entries if section == "runs"]


def _run_names(name: str, kinds: list[str], asked: bool, pretrained: str | None, params: Params) -> dict[str, str]:
    """By kind. Of the usual kinds, those that the source has already are passed over."""
    runs, taken = {kind: f"{name}-{kind}" for kind in kinds}, {*params["runs"], *params["datasets"]}
    if pretrained and runs[kinds[-1]] in taken:
        runs[kinds[-1]] += "-" + re.sub(r"[^a-z0-9]+", "-", Path(pretrained).name.lower()).strip("-")
    there = [run for run in runs.values() if run in taken]
    if there and (asked or len(there) == len(runs)):
        raise UserError(f"params.yaml already has {there[0]}; edit it there, or add another kind with --model")
    return {kind: run for kind, run in runs.items() if run not in taken}


def _read_params(root: Path) -> Params:
    with chdir(root):
        return read_params()


def _new_source(
    root: Path, name: str, splits: dict[str, list[str]], settings: dict[str, Any], params: Params
) -> NewSource | None:
    """None if the source is there already, and the arguments say nothing else about it."""
    known, folder = name in params["sources"], root / "data" / name
    if "train" not in splits and not known:
        raise UserError(f"there is no source {name} yet; give its file: `textmill add {name} FILE ...`")
    if known and not splits and not settings:
        return None
    new = plan_source(name, splits, settings) if "train" in splits else None
    if known:
        if new and new.entry == params["sources"][name] and _copied_already(new, folder):
            return None
        raise UserError(
            f"the source {name} already exists, and nothing is overwritten. Choose another name, or add a model to it "
            f"with `textmill add {name} --model KIND`"
        )
    for path in (folder, folder.with_name(f"{name}.dvc")):
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} already exists, and nothing is overwritten; move it, or choose another name")
    return new


def _copied_already(new: NewSource, folder: Path) -> bool:
    return all(
        (folder / copy).is_file() and filecmp.cmp(path, folder / copy, False) for copy, path in new.copies.items()
    )


def _preview(schema: Schema, rows: list[tuple[str, str]]) -> str:
    lines = [f"columns: {', '.join(schema.inputs)[:200]} -> {schema.target[:200]}"]
    lines += [f"categories: {', '.join(schema.categories)[:200]}"] * bool(schema.categories)
    for text, target in rows[:3]:
        cells = text.split("\t")
        lines.append(f"  {', '.join(map(_short, cells[:6]))}{', ...' * (len(cells) > 6)} -> {_short(target)}")
    return "\n".join(f"  {line}" for line in lines)


def _short(text: str) -> str:
    return repr(text if len(text) <= 50 else text[:47] + "...")


def _dataset_name(wanted: dict[str, Any], params: Params) -> str:
    """The source's dataset with this kind of token, so that runs share it, or else a free name."""
    source, tokens = wanted["source"], wanted["tokenize"]["kind"]
    for name, entry in params["datasets"].items():
        entry = as_map(entry, f"datasets.{name}")
        found = as_map(entry.get("tokenize"), f"datasets.{name}")
        alike = all(found.get(key) == wanted["tokenize"].get(key) for key in ("kind", "pretrained"))
        for_pixels = as_map(entry.get("vocab"), f"datasets.{name}.vocab").get("scaling") == "shared"
        alike &= for_pixels == (wanted["vocab"].get("scaling") == "shared")
        if entry.get("source") == source and alike:
            return name
    name = f"{source}-{tokens}"
    while name in params["datasets"] or name in params["runs"]:
        name += "-2"
    return name


def _apply(root: Path, name: str, new: NewSource | None, entries: Entries, copies: dict[Path, Path]) -> None:
    text = (root / PARAMS).read_bytes().decode()
    for (section, key), entry in entries.items():
        text = with_entry(text, section, key, entry)
    folder = root / "data" / name
    changes = {
        root / PARAMS: text.encode(),
        root / "data/.gitignore": with_our_lines(root, "data/.gitignore"),
        root / "dvc.lock": read_if_there(root / "dvc.lock"),  # DVC is about to change it.
    }
    with changing(changes) as undo:
        for copy, path in copies.items():
            undo.callback(shutil.rmtree, copy.parent, ignore_errors=True)
            with replacing(copy) as scratch:
                shutil.copyfile(path, scratch)
        if new:
            for made in folder, root / ORIGINALS / name:
                undo.callback(shutil.rmtree, made, ignore_errors=True)
            _fill(folder, new)
        if new or copies:
            dvc(root, "repro", "--quiet", "check")  # It gives DVC a copy of the files, ready for `dvc push`.


def _fill(folder: Path, new: NewSource) -> None:
    with replacing_dir(folder) as scratch:
        for copy, path in new.copies.items():
            (scratch / copy).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, scratch / copy)
        if not new.copies:
            note = f"Nothing is stored here. The rows come from the Hugging Face set `{new.entry['path']}`.\n"
            (scratch / "README.md").write_text(note, encoding="utf-8")
