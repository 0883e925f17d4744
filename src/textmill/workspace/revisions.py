"""A project as it was at a git revision or in a DVC experiment. Reading it changes nothing in the workspace."""

import logging
import re
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from textmill.errors import UserError
from textmill.workspace.tools import git

_EXPERIMENT = re.compile(r"refs/exps/[0-9a-f]{2}/[0-9a-f]{38,}/(.+)")


def git_commits(name: str) -> dict[str, str]:
    """The commits that `name` can mean, each under a spelling that means only it. A tag and a branch can share one."""
    spellings = [f"refs/{folder}/{name}" for folder in ("tags", "heads", "remotes")]
    found = {commit: spelling for spelling in spellings if (commit := _commit(spelling))}
    if len(found) > 1:
        return {spelling: commit for commit, spelling in found.items()}
    return {name: commit} if (commit := _commit(name)) else {}


def experiment_commits(name: str) -> dict[str, str]:
    """The same for DVC's experiments, whose names are unique only among those of one commit."""
    listed = git(Path(), "for-each-ref", "--format=%(objectname) %(refname)", "refs/exps").splitlines()
    named = ((commit, _EXPERIMENT.fullmatch(ref)) for commit, ref in map(str.split, listed))
    commits = sorted({commit for commit, found in named if found and found[1] == name})
    return {name if len(commits) == 1 else commit[:12]: commit for commit in commits}


def _commit(name: str) -> str | None:
    with suppress(UserError):
        return git(Path(), "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}").strip()
    return None


class Revision:
    """Of the project in the current folder."""

    def __init__(self, commit: str, name: str) -> None:
        self._commit, self._name = commit, name

    @cached_property
    def stages(self) -> dict[str, Any]:
        """Those in its `dvc.lock`. There are none from before the project was first reproduced."""
        if not git(Path(), "ls-tree", self._commit, "--", "dvc.lock"):
            return {}
        try:
            return dict(YAML(typ="safe").load(git(Path(), "show", f"{self._commit}:./dvc.lock"))["stages"])
        except YAMLError, KeyError, TypeError, ValueError:
            raise UserError(f"the dvc.lock of {self._name} is damaged") from None

    def outdates(self, stage: str) -> str | None:
        """An output of another stage that has changed since `stage` last ran on it."""
        made = {out["path"]: out.get("md5") for other in self.stages.values() for out in other.get("outs", ())}
        used = self.stages[stage]["deps"]
        return next((dep["path"] for dep in used if dep["path"] in made and made[dep["path"]] != dep.get("md5")), None)

    def copy(self, path: Path, root: Path) -> Path:
        """Copy an output, from DVC's cache or else its remote, to a new place below `root`. Returns the copy."""
        copy = Path(tempfile.mkdtemp(dir=root), path.name)
        try:
            self._files.get(path.as_posix(), str(copy), recursive=True)
        except Exception as error:  # Each kind of remote has errors of its own.
            raise UserError(
                f"{path} of {self._name} could not be read from DVC's cache or remote ({error!r}). "
                "Run `dvc push` where it was trained, and check that `dvc pull` works here"
            ) from None
        return copy

    @cached_property
    def _files(self) -> Any:
        """`DVCFileSystem(rev=...)` alone would look for the project at the repository's top, with its old remotes."""
        from dvc.api import DVCFileSystem
        from dvc.fs import GitFileSystem
        from dvc.repo import Repo

        logging.getLogger("dvc").setLevel(logging.CRITICAL)  # Its warnings would go into the table on standard output.
        with Repo() as today:
            scm, config = today.scm, {section: today.config[section] for section in ("core", "cache", "remote")}
        folder = "/" + git(Path(), "rev-parse", "--show-prefix").removesuffix("\n").rstrip("/")
        return DVCFileSystem(Repo(folder, fs=GitFileSystem(scm=scm, rev=self._commit), scm=scm, config=config))
