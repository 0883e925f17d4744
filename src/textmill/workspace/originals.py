"""The user's files in `data/`, and DVC's copy of them.

DVC overwrites and deletes in the folders that it tracks, and `dvc exp apply` does so without asking. So it tracks only
a copy. The check stage brings the copy up to date, and fills in the files that a fresh clone lacks.
"""

import filecmp
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from textmill.files import hash_files, is_stray, listed, read_json, replacing, write_json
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
    copies = {path.relative_to(ORIGINALS).as_posix() for path in listed(ORIGINALS, "**/*") if path.is_file()}
    own = _ignored_files(Path(), folders)
    absent = [folder for folder in folders if not folder.exists()]
    checked_out, hashes = {Path(name).parent for name in copies}, {}
    # Where case does not count, the copy of a file's old spelling must go before that of the new one is made.
    for name in [*sorted(copies - own), *sorted(own)]:
        mine, copy, last = _DATA / name, ORIGINALS / name, ledger.get(name)
        if name not in own:
            deleted = last == hash_files(copy) and not any(map(mine.is_relative_to, absent))
            if deleted or mine.exists():  # The second is no longer a source's, or is now tracked by git or DVC.
                copy.unlink()
                continue
            _copy(copy, mine)
            print(f"Filled in {mine} from DVC's copy.")
        elif name in copies and filecmp.cmp(mine, copy):
            hashes[name] = last
        elif last == hash_files(mine) and Path(name).parent in checked_out and _lock_is_committed():
            # The user has not edited it, and has checked out a commit in which it differs or is gone.
            _copy(mine, aside := _REPLACED / last[:8] / name)
            print(f"This commit has {'another' if name in copies else 'no'} {mine}. Yours is kept as {aside}.")
            if name not in copies:
                mine.unlink()
                continue
            _copy(copy, mine)
        else:
            _copy(mine, copy)
            if last is None:  # DVC deletes what it once tracked and no longer does, unless that has been touched.
                with suppress(PermissionError):
                    mine.touch()
        hashes[name] = hashes.get(name) or hash_files(mine)
    write_json(_LEDGER, hashes)


def _ignored_files(root: Path, folders: Sequence[Path]) -> set[str]:
    if not folders:
        return set()
    wanted = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *map(Path.as_posix, folders)
    exactly = "--literal-pathspecs", "-c", "core.precomposeUnicode=false"  # On a Mac, git would respell accents.
    found = [root / name for name in git(root, *exactly, *wanted).split("\0") if name]
    paths = [*found, *(path for link in found if link.is_dir() for path in link.rglob("*"))]
    files = (path for path in paths if path.is_file() and not is_stray(path) and not Path(f"{path}.dvc").exists())
    return {path.relative_to(root / _DATA).as_posix() for path in files if not path.is_relative_to(root / _REPLACED)}


def _lock_is_committed() -> bool:
    """As after `git pull` or `git checkout`, whose data is wanted, and not after `dvc exp apply`."""
    return not git(Path(), "status", "--porcelain", "--", "dvc.lock")


def _copy(origin: Path, copy: Path) -> None:
    with replacing(copy) as scratch:
        shutil.copyfile(origin, scratch)
