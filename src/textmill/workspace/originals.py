"""The user's files in `data/`, and DVC's copy of them.

DVC overwrites and deletes in the folders that it tracks, and `dvc exp apply` does so without asking. So it tracks only
a copy. The check stage brings the copy up to date, and fills in the files that a fresh clone lacks.
"""

import filecmp
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from textmill.files import hash_files, read_json, replacing, write_json
from textmill.workspace.layout import ORIGINALS
from textmill.workspace.tools import git

_DATA = Path("data")
_REPLACED = _DATA / ".replaced"
_LEDGER = Path(".dvc/tmp/textmill-originals.json")
"""Each file's hash when it was last copied, which tells the user's edits from a copy that DVC has changed."""


def keep_originals(folders: Sequence[Path]) -> None:
    """For those of `folders` that are in `data/`. What git or DVC tracks by the user's own choice is left to them."""
    folders = [path for path in folders if path.is_relative_to(_DATA) and not Path(f"{path}.dvc").exists()]
    workspace = Path(os.environ.get("DVC_ROOT") or ".")
    if not workspace.samefile("."):  # This is an experiment's copy of the project, which has only what git tracks.
        for name in _ignored_files(workspace, folders):
            _copy(workspace / _DATA / name, _DATA / name)
    ledger = read_json(_LEDGER) if _LEDGER.is_file() else {}
    ORIGINALS.mkdir(parents=True, exist_ok=True)
    copies = {path.relative_to(ORIGINALS).as_posix() for path in ORIGINALS.rglob("*") if path.is_file()}
    own, hashes = _ignored_files(Path(), folders), {}
    for name in sorted(own | copies):
        mine, copy = _DATA / name, ORIGINALS / name
        if name not in own:
            if mine.exists() or ledger.get(name) == hash_files(copy):  # The user has deleted the file or its source.
                copy.unlink()
                continue
            _copy(copy, mine)
        elif name in copies and filecmp.cmp(mine, copy):
            hashes[name] = ledger.get(name)
        elif name in copies and ledger.get(name) == hash_files(mine) and _lock_is_committed():
            _copy(mine, aside := _REPLACED / ledger[name][:8] / name)
            _copy(copy, mine)
            print(f"{mine} is now the version of this commit. The one that was here is {aside}.")
        else:
            _copy(mine, copy)
        hashes[name] = hashes.get(name) or hash_files(mine)
    write_json(_LEDGER, hashes)


def _ignored_files(root: Path, folders: Sequence[Path]) -> set[str]:
    if not folders:
        return set()
    wanted = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *map(str, folders)
    paths = map(Path, filter(None, git(root, "--literal-pathspecs", *wanted).split("\0")))
    return {
        path.relative_to(_DATA).as_posix()
        for path in paths
        if (root / path).is_file() and not (root / f"{path}.dvc").exists() and not path.is_relative_to(_REPLACED)
    }


def _lock_is_committed() -> bool:
    """As after `git pull` or `git checkout`, whose data is wanted, and not after `dvc exp apply`."""
    return not git(Path(), "status", "--porcelain", "--", "dvc.lock")


def _copy(origin: Path, copy: Path) -> None:
    with replacing(copy) as scratch:
        shutil.copyfile(origin, scratch)
