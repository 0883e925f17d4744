"""The MLflow store: how it is opened, and how a run is written to it."""

import getpass
import os
import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from textmill.tracking.artifacts import check_place, new_place
from textmill.tracking.database import SOURCE, prepare_database
from textmill.tracking.failures import unusable
from textmill.tracking.journal import Points
from textmill.tracking.location import PRIVATE, database, tracking_uri, workspace
from textmill.tracking.naming import Names, choose_names, login, own_experiments
from textmill.tracking.patience import Patient
from textmill.tracking.views import VIEW_TAGS

_TIMEOUT, _RETRIES = "MLFLOW_HTTP_REQUEST_TIMEOUT", "MLFLOW_HTTP_REQUEST_MAX_RETRIES"
_DEFAULTS = {
    _TIMEOUT: "10",
    "PGCONNECT_TIMEOUT": "10",
    _RETRIES: "0",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
"""MLflow's own would wait four minutes for a server that is down, and print its address with any password in it."""
_FOR_FILES = {_TIMEOUT: 120, _RETRIES: 3}


class Store:
    """An open store. Hold `lock` from looking for something until it has been created."""

    def __init__(self) -> None:
        os.environ.update(_DEFAULTS | dict(os.environ) | PRIVATE)
        from filelock import FileLock
        from mlflow import MlflowClient, entities

        file = database() or workspace() / "mlflow.db"
        if not file.parent.is_dir():  # It may be a disk that is not mounted, so no empty store is started there.
            raise unusable(f"has no folder; mount or create {file.parent}, or correct MLFLOW_TRACKING_URI")
        self.entities, self.lock = entities, FileLock(f"{file}.lock")
        with self.lock:
            prepare_database()
        registry = os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri()
        self.client: Any = Patient(MlflowClient(tracking_uri(), registry))

    @cached_property
    def names(self) -> Names:
        return choose_names(self.client)

    def experiment(self, source: str) -> str:
        name = self.names.experiment(source)
        if found := self.client.get_experiment_by_name(name):
            return self._ready(found)
        place = new_place(name, own_experiments(self.client, self.names))
        return str(self.client.create_experiment(name, place, VIEW_TAGS | {SOURCE: source}))

    def experiments(self) -> dict[str, str]:
        """The id of each source's experiment."""
        ours = sorted(own_experiments(self.client, self.names), key=lambda found: found.name)
        return {found.tags[SOURCE]: self._ready(found) for found in ours}

    def _ready(self, experiment: Any) -> str:
        check_place(experiment.artifact_location)
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        for name in VIEW_TAGS.keys() - experiment.tags.keys():
            self.client.set_experiment_tag(experiment.experiment_id, name, VIEW_TAGS[name])
        return str(experiment.experiment_id)

    def find(self, source: str, tags: Mapping[str, str]) -> list[Any]:
        """The runs that have these tags, oldest first."""
        query = " and ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        return list(self.client.search_runs([self.experiment(source)], query, order_by=["start_time ASC"]))

    def create(self, record: Mapping[str, Any], source: str, tags: Mapping[str, str], started: float = 0) -> Any:
        tags = dict(_flatten({"data": record["data"], "code": record["code"]}, "sha256.")) | dict(tags)
        with suppress(KeyError, OSError):  # A container's user may have no name.
            tags["mlflow.user"] = login() or getpass.getuser()
        start = int((started or time.time()) * 1000)
        return self.client.create_run(self.experiment(source), start, tags, record["name"])

    def write(
        self, run: Any, params: Mapping[str, Any], tags: Mapping[str, str], points: Points, exact: Container[str] = ()
    ) -> None:
        """A point is logged if the run has none at that epoch or, for the names in `exact`, another value."""
        make, points = self.entities, dict(points)
        for name in {name for name, _ in points} & set(run.data.metrics):
            for old in self.client.get_metric_history(run.info.run_id, name):
                if (name, old.step) in points and (name not in exact or points[name, old.step][0] == old.value):
                    del points[name, old.step]
        self.client.log_batch(
            run.info.run_id,
            [make.Metric(name, value, int(at * 1000), epoch) for (name, epoch), (value, at) in points.items()],
            [make.Param(*param) for param in _flatten(params)],
            [make.RunTag(*tag) for tag in tags.items()],
        )

    def end(self, run_id: str, status: str, at: float | None) -> None:
        """With no time `at`, the run shows no duration."""
        if at is None:
            self.client.update_run(run_id, status)
        else:
            self.client.set_terminated(run_id, status, int(at * 1000))


def if_found(get: Callable[[str], Any], name: str) -> Any:
    """What `get` gives for this name, or None if the store has no such thing."""
    from mlflow.exceptions import MlflowException

    try:
        return get(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
    return None


@contextmanager
def uploading() -> Iterator[None]:
    """A server may be silent for long while it passes a large file on, and a busy one may refuse any file of many."""
    usual = {name: os.environ[name] for name in _FOR_FILES}
    os.environ.update({name: str(max(int(usual[name]), least)) for name, least in _FOR_FILES.items()})
    try:
        yield
    finally:
        os.environ.update(usual)


def _flatten(groups: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Two levels only. Deeper keys can be users' labels, which MLflow would refuse as names."""
    for group, values in groups.items():
        if isinstance(values, Mapping):
            yield from ((f"{prefix}{group}.{name}", str(value)[:5000]) for name, value in values.items())
        else:
            yield f"{prefix}{group}", str(values)
