"""The one MLflow run of each trained variant, through failures, kills and the finish."""

import platform
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from textmill.tracking.failures import allowed
from textmill.tracking.journal import COMMIT, Journal, Points
from textmill.tracking.lineage import link_data
from textmill.tracking.location import database
from textmill.tracking.store import Store

KEY, WEIGHTS = "textmill.key", "textmill.weights"
OWNER, STARTED, HEARTBEAT = "textmill.process", "textmill.started", "textmill.heartbeat"
_SILENT_SECONDS = 300


def sync_training(store: Store, journal: Journal) -> str:
    """Make the training's run say what `journal` says, and return its id. Other weights make another run."""
    record, source, status, weights = (journal.state[name] for name in ("record", "source", "status", "weights"))
    runs = store.find(source, {KEY: record["key"]})
    unfinished = [run for run in runs if WEIGHTS not in run.data.tags]
    own = [run for run in unfinished if run.data.tags.get(OWNER) in journal.owners]
    # A variant that is trained again keeps its finished run, unless it comes to other weights.
    done = [run for run in runs if WEIGHTS in run.data.tags and weights in (None, run.data.tags[WEIGHTS])]
    if done and (weights or not own):
        for run in own:  # Another machine got there first.
            if not allowed(store.client.delete_run, run.info.run_id):
                store.client.set_terminated(run.info.run_id, "KILLED")
        if not done[0].inputs.dataset_inputs:  # An earlier release wrote it.
            if STARTED not in done[0].data.tags and COMMIT in done[0].data.tags:  # That of the sync, not the training.
                store.client.delete_tag(done[0].info.run_id, COMMIT)
            describe_training(store, done[0], record, source)
        return str(done[0].info.run_id)

    tags = journal.tags | source_tags("train") | {KEY: record["key"]}
    if journal.owners:
        tags |= {OWNER: journal.owners[-1], HEARTBEAT: f"{time.time():.0f}"}
    free = own or [run for run in unfinished if not _is_alive(run)]
    run = free[0] if free else store.create(record, source, tags, float(tags.get(STARTED, 0)))
    kept = _kept_points(record, journal.points) if weights else {}
    store.write(run, record["params"], tags, journal.points | kept, exact={name for name, _ in kept})
    if status == "RUNNING":  # It may be resumed, or a sync elsewhere may have taken a long silence for death.
        store.client.update_run(run.info.run_id, status)
    else:
        store.end(run.info.run_id, status, journal.ended if weights else time.time())
    if weights:
        describe_training(store, run, record, source)
        store.client.set_tag(run.info.run_id, WEIGHTS, weights)  # Last, since it says that the run is whole.
    return str(run.info.run_id)


def describe_training(store: Store, run: Any, record: Mapping[str, Any], source: str, stage: str = "train") -> None:
    """Its source, its data and the kept epoch's figures. Of a curve, MLflow shows only the last point."""
    best = {(name, 0): (value, time.time()) for name, value in best_figures(record).items()}
    store.write(run, {}, source_tags(stage), best)
    link_data(store, run.info.run_id, source, "train", record["data"]["train"])


def best_figures(record: Mapping[str, Any]) -> dict[str, float]:
    kept = [row for row in record["history"] if row["epoch"] == record["best_epoch"]]
    return {f"best_{name}": row[name] for row in kept for name in row if name.startswith("valid_")}


def source_tags(stage: str) -> dict[str, str]:
    """The UI shows a commit only beside a source."""
    return {"mlflow.source.name": f"stages/{stage}.py", "mlflow.source.type": "LOCAL"}


def bury_dead_runs(store: Store) -> None:
    """Runs of ours that nobody is writing to any more. A later training or sync takes them up again."""
    if not (experiments := list(store.experiments().values())):
        return
    for run in store.client.search_runs(experiments, "status = 'RUNNING' and tags.`sha256.code` != ''"):
        # A run that another machine is backfilling has no owner, and is done in seconds.
        young = OWNER not in run.data.tags and not database() and time.time() - run.info.start_time / 1000 < 60
        if not young and not _is_alive(run):
            store.client.set_terminated(run.info.run_id, "KILLED")


def process_name(pid: int) -> str:
    """Names a process of this machine, and none that gets its number later. Empty if it is dead."""
    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            # Linux counts from the boot, whose time moves with the clock. Elsewhere the start itself is on record.
            started = process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)
            return f"{platform.node()} {pid} {started:.0f}"
    return ""


def _is_alive(run: Any) -> bool:
    """On this machine, whether its process lives; for another, whether it was heard from lately."""
    tags = run.data.tags
    if run.info.status != "RUNNING" or not tags.get(OWNER):
        return False
    host, pid, _ = tags[OWNER].rsplit(" ", 2)
    if host == platform.node():
        return bool(process_name(int(pid)) == tags[OWNER])
    return time.time() - float(tags.get(HEARTBEAT, 0)) < _SILENT_SECONDS


def _kept_points(record: Mapping[str, Any], noted: Points) -> Points:
    """The figures in `run.json`, at the journal's times where it has the same figures."""
    values = {(name, row["epoch"]): row[name] for row in record["history"] for name in row if name != "epoch"}
    values |= {(name, 0): record[name] for name in ("parameters", "best_epoch")}
    agreed = {at: point for at, point in noted.items() if values.get(at) == point[0]}
    return {at: (value, time.time()) for at, value in values.items()} | agreed
