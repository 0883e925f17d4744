"""The MLflow store: where it is, how it is opened, and the one MLflow run of each trained variant."""

import getpass
import os
import platform
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

from textmill.tracking.journal import Point, read_journal
from textmill.tracking.location import (
    PRIVATE,
    artifact_root,
    database,
    is_server,
    tracking_uri,
    workspace,
)

KEY, WEIGHTS = "textmill.key", "textmill.weights"
OWNER, STARTED, HEARTBEAT = "textmill.process", "textmill.started", "textmill.heartbeat"
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_DEFAULTS = {_TIMEOUT: "10", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_LOGGING_LEVEL": "CRITICAL"}
"""MLflow's own would wait four minutes for a server that is down."""
_SILENT_SECONDS = 300
_SOURCE = "textmill.source"
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@contextmanager
def uploading() -> Iterator[None]:
    """A server may be silent for long while it passes a large file on."""
    usual = os.environ[_TIMEOUT]
    os.environ[_TIMEOUT] = str(max(int(usual), 120))
    try:
        yield
    finally:
        os.environ[_TIMEOUT] = usual


def process_name(pid: int) -> str:
    """Names a process of this machine, and none that gets its number later. Empty if it is dead."""
    import psutil

    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return f"{platform.node()} {pid} {process.create_time() - psutil.boot_time():.0f}"
    return ""


def flatten(groups: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Two levels only. Deeper keys can be users' labels, which MLflow would refuse as names."""
    for group, values in groups.items():
        if isinstance(values, Mapping):
            yield from ((f"{prefix}{group}.{name}", str(value)[:5000]) for name, value in values.items())
        else:
            yield f"{prefix}{group}", str(values)


def load_mlflow() -> None:
    """Import all that opening the store needs, which is most of the time that it takes."""
    os.environ.update(_DEFAULTS | dict(os.environ) | PRIVATE)
    import_module("mlflow.store.tracking.sqlalchemy_store" if database() else "mlflow")


class Store:
    """An open store. Hold `lock` from looking for something until it has been created."""

    def __init__(self) -> None:
        load_mlflow()
        from filelock import FileLock
        from mlflow import MlflowClient, entities

        self.entities, file = entities, database()
        self.lock = FileLock(f"{file or workspace() / 'mlflow.db'}.lock")
        if file:
            with self.lock:
                if not file.exists():
                    _create(file)
                _relocate(file)
        self.client: Any = MlflowClient(tracking_uri(), os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri())

    def experiment(self, source: str) -> str:
        if found := self.client.get_experiment_by_name(source):
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        place = None if is_server() else (artifact_root() / source).as_uri()
        kind = {"mlflow.experimentKind": "custom_model_development"}  # Or the UI opens on its pages for chat traces.
        return str(self.client.create_experiment(source, place, kind | {_SOURCE: source}))

    def runs_of(self, record: Mapping[str, Any], source: str) -> list[Any]:
        """Oldest first. There are several if machines came to different weights."""
        query = f"tags.`{KEY}` = '{record['key']}'"
        return list(self.client.search_runs([self.experiment(source)], query, order_by=["start_time ASC"]))

    def claim(self, record: Mapping[str, Any], source: str, tags: Mapping[str, str]) -> str:
        """The run that a dead training of `record` left unfinished, or else a new one."""
        runs = [run for run in self.runs_of(record, source) if WEIGHTS not in run.data.tags and not is_alive(run)]
        started = float(tags.get(STARTED, 0))
        run_id = runs[0].info.run_id if runs else self.create(record, source, {KEY: record["key"], **tags}, started)
        self.write(run_id, flatten(record["params"]), tags.items())
        self.client.update_run(run_id, "RUNNING")
        return str(run_id)

    def create(self, record: Mapping[str, Any], source: str, tags: Mapping[str, str], started: float = 0) -> str:
        tags = dict(flatten({"data": record["data"], "code": record["code"]}, "sha256.")) | dict(tags)
        with suppress(KeyError, OSError):  # A container's user may have no name.
            tags["mlflow.user"] = getpass.getuser()
        start = int((started or time.time()) * 1000)
        return str(self.client.create_run(self.experiment(source), start, tags, record["name"]).info.run_id)

    def finish(
        self, record: Mapping[str, Any], source: str, weights: str, tags: Mapping[str, str], own: str = ""
    ) -> str:
        """The one run of these weights, with all that `run.json` and the journal know. `own` is a claimed run."""
        done = [run for run in self.runs_of(record, source) if run.data.tags.get(WEIGHTS) == weights]
        if done:
            if own and own != done[0].info.run_id:  # Someone else got there first.
                self.client.delete_run(own)
            return str(done[0].info.run_id)
        noted, points = read_journal(record["key"])
        run_id = own or self.claim(record, source, {**tags, **noted})
        now = time.time()
        kept = [(name, value, row["epoch"], now) for row in record["history"] for name, value in row.items()]
        kept += [(name, record[name], 0, now) for name in ("parameters", "best_epoch")]
        self.plot(run_id, [point for point in points + kept if point[0] != "epoch"], {p[0] for p in kept})
        self.client.set_terminated(run_id, "FINISHED", int(max((p[3] for p in points), default=now) * 1000))
        self.write(run_id, tags=[(WEIGHTS, weights)])
        return run_id

    def plot(self, run_id: str, points: Iterable[Point], exact: Iterable[str] = ()) -> None:
        """Log the points that the run lacks. For the names in `exact`, the last value given must be the one there."""
        wanted: dict[tuple[str, int], Point] = {}
        for point in points:
            if (at := (point[0], point[2])) not in wanted or wanted[at][1] != point[1]:
                wanted[at] = point
        for name in {name for name, _ in wanted} & set(self.client.get_run(run_id).data.metrics):
            for old in self.client.get_metric_history(run_id, name):
                if (name, old.step) in wanted and (name not in exact or wanted[name, old.step][1] == old.value):
                    del wanted[name, old.step]
        self.write(run_id, points=wanted.values())

    def write(
        self,
        run_id: str,
        params: Iterable[tuple[str, str]] = (),
        tags: Iterable[tuple[str, str]] = (),
        points: Iterable[Point] = (),
    ) -> None:
        make = self.entities
        metrics = [make.Metric(name, value, int(at * 1000), epoch) for name, value, epoch, at in points]
        self.client.log_batch(run_id, metrics, [make.Param(*p) for p in params], [make.RunTag(*t) for t in tags])


def is_alive(run: Any) -> bool:
    """On this machine, whether its process lives; for another, whether it was heard from lately."""
    tags = run.data.tags
    if run.info.status != "RUNNING" or not tags.get(OWNER):
        return False
    host, pid, _ = tags[OWNER].rsplit(" ", 2)
    if host == platform.node():
        return bool(process_name(int(pid)) == tags[OWNER])
    return time.time() - float(tags.get(HEARTBEAT, 0)) < _SILENT_SECONDS


def _create(file: Path) -> None:
    """MLflow's migrations are no transaction, so they run on a scratch file that a kill can leave behind."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    scratch = file.with_name(f"{file.name}.partial")
    for stale in file.parent.glob(f"{scratch.name}*"):
        stale.unlink()
    store = SqlAlchemyStore(f"sqlite:///{quote(scratch.as_posix(), '/:')}", artifact_root().as_uri())
    store.engine.dispose()
    scratch.replace(file)


def _relocate(file: Path) -> None:
    """MLflow keeps absolute paths. If the folder was moved or copied, point them at the files beside the database."""
    ours = "SELECT value, artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?"
    with closing(sqlite3.connect(file, timeout=20)) as db, db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'experiment_tags'").fetchone():
            return  # An empty file, which MLflow is about to fill.
        for source, old in db.execute(ours, [_SOURCE]).fetchall():
            if old.startswith("file:") and old != (here := (artifact_root() / source).as_uri()):
                for table, column in _PATH_COLUMNS:
                    change = f"{column} = ? || substr({column}, ?) WHERE instr({column} || '/', ?) = 1"
                    db.execute(f"UPDATE {table} SET {change}", (here, len(old) + 1, f"{old}/"))
