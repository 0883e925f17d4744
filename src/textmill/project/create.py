"""A new project: the pipeline's own files, the package's source, and empty params."""

import shutil
from contextlib import suppress
from pathlib import Path

from textmill.errors import UserError
from textmill.project.tools import git

PACKAGE = Path(__file__).parents[1]
SHARED = (
    "stages",
    "dvc.yaml",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
    ".gitattributes",
    "data/vectors/README.md",
)
"""The files that a project has in common with textmill's repository. A wheel holds them in `_template`."""

_PARAMS = """\
# `textmill add` fills these three maps, and `dvc repro` runs what they describe.

# Where the rows are, their columns and their splits.
sources: {}

# How a source becomes tensors.
datasets: {}

# A model, trained on a dataset and evaluated. Whatever is left out, or `auto`, is fitted to the data.
runs: {}
"""
_README = """\
# {name}

A textmill project. Activate the Python environment that holds textmill, then:

```sh
textmill add NAME FILE --text COLUMN --label COLUMN   # check the data and add a run to params.yaml
dvc repro                                             # train and evaluate whatever has changed
textmill add NAME --model textcnn                     # another model on the same data
textmill compare                                      # the leaderboard
textmill predict RUN FILE                             # one answer for each line
textmill ui                                           # the runs in MLflow
```

Results are in `results/RUN/`. The data in `data/` is tracked by DVC, not git. Every command here runs this project's
own `src/textmill`, so a model can be edited in place.
"""


def create_project(root: Path) -> None:
    """`root` may already hold files, such as the user's data. They are neither changed nor committed."""
    template = PACKAGE / "_template" if (PACKAGE / "_template").is_dir() else PACKAGE.parents[1]
    copies = {"src/textmill": PACKAGE, **{name: template / name for name in SHARED}}
    texts = {"params.yaml": _PARAMS}
    if not (root / "README.md").exists():
        texts["README.md"] = _README.format(name=root.resolve().name)
    taken = [name for name in [".git", *texts, *copies] if (root / name).exists() or (root / name).is_symlink()]
    if taken or root.is_file():
        raise UserError(f"{root} already {'holds ' + taken[0] if taken else 'is a file'}; name a new folder")
    paths = [root.absolute() / name for name in [".git", *texts, *copies]]
    new = {path for leaf in paths for path in (leaf, *leaf.parents) if not path.exists()}
    try:
        for name, origin in copies.items():
            _copy(origin, root / name)
        for name, text in texts.items():
            (root / name).write_text(text, encoding="utf-8", newline="\n")
        _commit(root, [*texts, *copies])
    except BaseException:
        for path in new:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
        raise


def _copy(origin: Path, copy: Path) -> None:
    """Contents only: an installed package may be read-only, and its copy must not be."""
    if origin.is_dir():
        for child in origin.iterdir():
            if child.name not in ("__pycache__", "_template"):
                _copy(child, copy / child.name)
    else:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(origin, copy)


def _commit(root: Path, names: list[str]) -> None:
    git(root, "init", "--quiet")
    identity = []  # For this commit only, so that it never hides one that the user sets later.
    for key, fallback in (("user.name", "textmill"), ("user.email", "textmill@localhost")):
        if not git(root, "config", "--default", "", "--get", key).strip():
            identity += ["-c", f"{key}={fallback}"]
    git(root, "add", "--force", "--", *names)
    git(root, *identity, "commit", "--quiet", "--message", "Start a textmill project")
