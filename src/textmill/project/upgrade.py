"""Moving a project to the installed textmill, wholly or not at all."""

import json
import shutil
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

from textmill.errors import UserError
from textmill.pipeline.check import check_params
from textmill.pipeline.fingerprints import STAGES
from textmill.project.changes import changing, read_if_there
from textmill.project.files import (
    CHECKSUMS,
    enclosing_repository,
    extended_files,
    pin_notes,
    pipeline_files,
    starting_files,
)
from textmill.project.params_text import without_code_keys
from textmill.runtime.bundle import INDEX, open_bundle
from textmill.runtime.kinds import own_kinds
from textmill.serving.loading import load_predictor
from textmill.version import __version__
from textmill.workspace.code import checksum, read_checksums
from textmill.workspace.layout import CODE, FINGERPRINTS, ORIGINALS, model_dir
from textmill.workspace.params import PARAMS, read_params
from textmill.workspace.startup import holds_copied_source
from textmill.workspace.tools import dvc


def upgrade_project(root: Path) -> list[str]:
    """Returns what was done, and what will rerun."""
    with chdir(root):
        read_params()
        try:
            notes = _upgrade(Path())
        except UserError as error:
            raise UserError(f"{error}\nThe project was not upgraded, and nothing was changed.") from None
        return [f"The project now uses textmill {__version__}.", *notes, *_what_reruns()]


def _upgrade(root: Path) -> list[str]:
    old = holds_copied_source(root)
    changes: dict[Path, bytes | None] = {PARAMS: without_code_keys(PARAMS.read_bytes().decode()).encode()}
    notes: list[str] = []
    if old:
        from textmill.project.format_1.migration import WRITTEN, migration

        moved, notes = migration()
        changes |= _new_pipeline(WRITTEN) | starting_files(root, enclosing_repository(root) or root) | moved
    if old or not (CODE / "textmill/__init__.py").is_file():  # textmill's own repository runs the source in it.
        changes |= ({} if old else _new_pipeline(read_checksums(CHECKSUMS))) | (extended := extended_files(root))
        notes += pin_notes(root, extended)
    with changing(changes | {Path("dvc.lock"): read_if_there(Path("dvc.lock"))}) as undo:
        for folder in FINGERPRINTS, ORIGINALS:
            if not folder.exists():
                undo.callback(shutil.rmtree, folder, ignore_errors=True)
        dvc(root, "repro", "--quiet", "--force", "--single-item", "check")
        _try_own_kinds()
    if old:
        shutil.rmtree(CODE / "textmill")  # Only bytecode and strays are left there.
    return notes


def _new_pipeline(written: dict[str, str]) -> dict[Path, bytes]:
    """`written` holds the checksums of the project's pipeline before any edit. An edit stays if ours is as it was."""
    changes = {}
    for path, content in pipeline_files(Path()).items():
        found, before = read_if_there(path), written.get(path.as_posix())
        if path == CHECKSUMS or found is None or checksum(found) in (before, checksum(content)):
            changes[path] = content
        elif before != checksum(content):
            raise UserError(
                f"you have edited {path}, which the upgrade replaces. Undo the edit, and make it again after"
            )
    return changes


def _try_own_kinds() -> None:
    """Each must import, and each model that was trained with one must answer."""
    if not own_kinds(CODE):
        return
    from textmill.serving.modules import model_class

    for kind in own_kinds(CODE):
        model_class(kind, CODE)
    for run in check_params():
        if (model_dir(run) / INDEX).is_file() and (bundle := open_bundle(model_dir(run), CODE)).own_code:
            try:
                predictor = load_predictor([bundle], device="cpu")
                predictor.predict(["a test" if predictor.task == "translation" else ""])
            except Exception as error:  # Whatever the user's code raises.
                raise UserError(f"the model of {run} would no longer answer: {error!r}") from error


def _what_reruns() -> list[str]:
    entries = defaultdict(list)
    for name in json.loads(dvc(Path(), "status", "--json")):
        stage, _, entry = name.partition("@")
        entries[stage].append(entry)
    lines = [f"  {stage}: {', '.join(entries[stage])}" for stage in STAGES if stage in entries]
    if not lines:
        return ["Nothing will rerun."]
    return [
        "`dvc repro` will rerun these, and whatever their outputs change:",
        *lines,
        "Until then, your trained models go on answering.",
    ]
