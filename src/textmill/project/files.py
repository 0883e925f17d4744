"""The files that textmill puts in a project."""

import json
import os
import re
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from string import Template

from textmill.errors import UserError
from textmill.files import STRAYS, listed
from textmill.project.changes import read_if_there
from textmill.runtime.kinds import PACKAGE
from textmill.workspace.code import list_checksums
from textmill.workspace.pin import PIN, with_pin
from textmill.workspace.tools import git

SHARED = ("stages", "dvc.yaml", ".dvc/config", ".dvc/.gitignore", "data/vectors/README.md", "data/pretrained/README.md")
"""What a project has in common with textmill's repository. A wheel holds it in `_template`."""
CHECKSUMS = Path("stages/checksums.txt")
"""Of the pipeline's files as textmill wrote them, so that an upgrade overwrites no edit."""
_SHARED_ROOT = PACKAGE / "_template" if (PACKAGE / "_template").is_dir() else PACKAGE.parents[1]
_STRAY_LINES = "".join(f"{pattern}\n" for pattern in STRAYS)
_LINES = {
    ".gitignore": f"""\
/.venv/
/artifacts/
/mlflow.db*
/mlruns/
/dvc_plots/
/predicted.*
/results/*/*
!/results/*/metrics.json
!/results/*/dataset.json
__pycache__/
.*.partial
{_STRAY_LINES}\
# The pipeline needs these in every clone, whatever is ignored above.
!/data/
!/src/
!/src/models/
!/dvc.lock
""",
    "data/.gitignore": """\
# Your data stays out of git. DVC keeps a copy of each source's files.
*
!*/
!*.dvc
!/.gitignore
!/vectors/README.md
!/pretrained/README.md
""",
    ".dvcignore": f"__pycache__/\n.*.partial\n/data/.replaced/\n{_STRAY_LINES}",
    ".gitattributes": """\
# DVC hashes bytes, so a checkout must not change line ends.
/data/** -text
/params.yaml -text
/requirements.txt -text
/results/** -text
/src/** -text
/stages/** -text
""",
}
"""Added to whatever these files hold already."""


def pipeline_files(root: Path) -> dict[Path, bytes]:
    """Those that are textmill's alone, and the same in every project."""
    paths = [_SHARED_ROOT / "dvc.yaml", *listed(_SHARED_ROOT, "stages/*.py")]
    files = {path.relative_to(_SHARED_ROOT).as_posix(): path.read_bytes() for path in paths}
    return {root / name: content for name, content in files.items()} | {
        root / CHECKSUMS: list_checksums(files).encode()
    }


def extended_files(root: Path) -> dict[Path, bytes]:
    """Those that the user may have lines in too."""
    try:
        pin = with_pin((read_if_there(root / PIN) or b"").decode("utf-8-sig")).encode()
    except UnicodeDecodeError:
        raise UserError(f"{root / PIN} is not UTF-8 text; save it as that") from None
    return {root / PIN: pin} | {root / name: with_our_lines(root, name) for name in _LINES}


def with_our_lines(root: Path, name: str) -> bytes:
    old = read_if_there(root / name) or b""
    new = b"".join(line + b"\n" for line in _LINES[name].encode().splitlines() if line not in old.splitlines())
    return old + b"\n" * bool(new and old and not old.endswith(b"\n")) + new


def starting_files(root: Path, repository: Path) -> dict[Path, bytes]:
    """Those that are written once, if they are not there, and then are the user's."""
    folder = root.resolve().relative_to(repository.resolve())
    title = re.sub(r"\W+", "-", " ".join(["textmill", *folder.parts]))
    while (repository / f".github/workflows/{title}.yml").exists():
        title += "-2"
    workflow = _filled(
        "workflow.yml",
        title=title,
        folder=json.dumps(folder.as_posix(), ensure_ascii=False),
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        torch=version("torch").partition("+")[0],
    )
    files = {root / name: (_SHARED_ROOT / name).read_bytes() for name in SHARED[2:]} | {
        root / "params.yaml": _filled("params.yaml"),
        root / "README.md": readme(root),
        root / "src/models/README.md": _filled("models.md"),
        repository / f".github/workflows/{title}.yml": workflow,  # GitHub looks only at the repository's top.
    }
    return {path: content for path, content in files.items() if not os.path.lexists(path)}


def readme(root: Path) -> bytes:
    return _filled("README.md", name=root.resolve().name)


def enclosing_repository(root: Path) -> Path | None:
    """The git repository that would track a project at `root`. One that ignores the folder would not."""
    folder = next(path for path in (root.resolve(), *root.resolve().parents) if path.is_dir())
    if not any((path / ".git").exists() for path in (folder, *folder.parents)):
        return None
    top = Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n"))
    with suppress(UserError):  # It fails if the path is not ignored.
        git(top, "check-ignore", "--quiet", str(root.resolve() / "dvc.yaml"))
        return top if top == root.resolve() else None
    return top


def pin_notes(root: Path, files: dict[Path, bytes]) -> list[str]:
    if b"file://" not in files[root / PIN].splitlines()[1]:
        return []
    return [
        f"{PIN} names a path on this machine. For CI or a teammate, install textmill from a git URL, and run "
        "`textmill upgrade`."
    ]


def _filled(template: str, **values: str) -> bytes:
    text = (Path(__file__).parent / "template" / template).read_text(encoding="utf-8")
    return Template(text).substitute(values).encode()
