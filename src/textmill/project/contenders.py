"""What `RUN` and `RUN@REF` name: a model in the workspace, at a revision, or in MLflow's registry."""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from textmill.config import choose
from textmill.errors import UserError
from textmill.evaluation.duel import Answers, Contender
from textmill.evaluation.learned import Learned, data_name, learned_here
from textmill.evaluation.results import read_evaluation
from textmill.evaluation.spreadsheet import read_answers
from textmill.files import read_json
from textmill.runtime.bundle import OWN_CODE, Bundle, open_bundle
from textmill.runtime.schema import Schema
from textmill.tracking.failures import explaining_failure
from textmill.tracking.store import Store
from textmill.tracking.versions import could_name_a_version, download_learned, download_model, named_version
from textmill.workspace.layout import CODE, model_dir, results_dir, run_dir, tokens_dir
from textmill.workspace.params import NAME, read_params
from textmill.workspace.revisions import Revision, experiment_commits, git_commits

_PLACES = {"git": "a git revision", "exp": "a DVC experiment", "mlflow": "an MLflow alias or version"}


class Absent(UserError):
    """The revision is there, but has no such run."""


class Contenders:
    """Finds them. What it fetches goes below `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._revisions: dict[str, Revision] = {}

    def find(self, name: str) -> Contender:
        run, at, ref = name.partition("@")
        if not at:
            return _Present(choose(run, read_params()["runs"], "run"))
        place, colon, rest = ref.partition(":")
        places, ref = ([place], rest) if colon and place in _PLACES else (list(_PLACES), ref)
        if not NAME.fullmatch(run) or not ref:
            raise UserError(f"{name!r} should be RUN@REF, as in tickets-ngram@main")
        meanings = self._meanings(run, ref, places)
        if len(meanings) > 1:
            raise UserError(f"{name} is ambiguous; write {' or '.join(f'{run}@{meaning}' for meaning in meanings)}")
        if not meanings:
            raise UserError(f"{name}: {ref!r} is not {', nor '.join(_PLACES[place] for place in places)}")
        (opened,) = meanings.values()
        return opened(name, Path(tempfile.mkdtemp(dir=self._scratch)))

    def _meanings(self, run: str, ref: str, places: list[str]) -> dict[str, Callable[[str, Path], Contender]]:
        """Each under a spelling that means only it."""
        meanings: dict[str, Callable[[str, Path], Contender]] = {}
        for place, commits in ("git", git_commits), ("exp", experiment_commits):
            for spelling, commit in commits(ref).items() if place in places else ():
                revision = self._revisions.setdefault(commit, Revision(commit, ref))
                meanings[f"{place if spelling == ref else 'git'}:{spelling}"] = partial(_Committed, revision, run)
        if "mlflow" in places and could_name_a_version(ref):
            try:
                with explaining_failure():
                    if version := named_version(self._store, run, ref):
                        meanings[f"mlflow:{ref}"] = partial(_Registered, self._store, version)
            except UserError as error:
                if not meanings:
                    raise
                print(f"warning: {ref} is not looked up in MLflow, since {error}", file=sys.stderr)
        return meanings

    @cached_property
    def _store(self) -> Store:
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        return Store()


class _Evaluated(Contender):
    """A run in the project's layout. `file` gives the place where one of the project's files can be read."""

    evaluation: dict[str, Any]

    def __init__(self, name: str, run: str, evaluation: dict[str, Any], file: Callable[[Path], Path]) -> None:
        self.name, self.evaluation, self.settings = name, evaluation, evaluation["settings"]
        self._run, self._file = run, file
        self._record = read_json(file(run_dir(run) / "run.json"))
        self._tokens = tokens_dir(self._record["params"]["dataset"])
        self.schema = Schema(**read_json(file(self._tokens / "schema.json")))
        self.data = data_name(file(self._tokens / "summary.json").parent)

    def answers(self) -> Answers:
        return list(read_answers(self._file(results_dir(self._run) / "predictions.csv")))

    def bundle(self) -> Bundle:
        return open_bundle(self._file(model_dir(self._run)), CODE)


class _Present(_Evaluated):
    def __init__(self, run: str) -> None:
        super().__init__(run, run, read_evaluation(run), Path)
        self._learned = learned_here(run)
        if self.evaluation["rows_digest"] not in self.data.split():
            raise UserError(f"the rows have changed since {run} was evaluated; run `dvc repro evaluate@{run}`")

    def learned(self) -> Learned:
        return self._learned


class _Committed(_Evaluated):
    def __init__(self, revision: Revision, run: str, name: str, folder: Path) -> None:
        if (stage := f"evaluate@{run}") not in revision.stages:
            raise Absent(f"{name}: that revision has no evaluated run {run} in its dvc.lock")
        if changed := revision.outdates(stage):
            raise UserError(
                f"{name}: {changed} changed after the run was evaluated; name a revision that was reproduced"
            )
        file = partial(revision.copy, root=folder)
        super().__init__(name, run, read_json(file(results_dir(run) / "evaluation.json")), file)

    def learned(self) -> Learned:
        return Learned.read(self._record, self._file(self._tokens))


class _Registered(Contender):
    def __init__(self, store: Store, version: Any, name: str, folder: Path) -> None:
        with explaining_failure():
            self._folder, self.settings = download_model(store, version, folder / "model")
            learned = download_learned(store, version, folder)
        if learned is None:
            raise UserError(
                f"{name}: version {version.version} has no record of the rows that it learned. Compare with the git "
                "revision that made it, or run `textmill sync` while that model and its data are in the workspace"
            )
        self.name, self.data, self._learned = name, learned.data, learned
        self.schema = Schema(**read_json(self._folder / "codec.json")["schema"])

    def learned(self) -> Learned:
        return self._learned

    def bundle(self) -> Bundle:
        return open_bundle(self._folder, code if (code := self._folder / OWN_CODE).is_dir() else CODE)
