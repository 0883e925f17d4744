"""Bring MLflow up to date with the outputs on disk, however they got there. Doing it twice changes nothing."""

import gc
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from textmill.config import choose
from textmill.errors import UserError
from textmill.evaluation.results import read_evaluation, result_files
from textmill.files import read_json
from textmill.runtime.bundle import open_bundle
from textmill.serving.loading import load_predictor
from textmill.shipping.copying import prediction_code
from textmill.tracking.journal import note, read_journal
from textmill.tracking.live import origin_tags, start_helper, weights_digest
from textmill.tracking.location import database, explaining_failure, workspace
from textmill.tracking.registry import ALIAS, find_version, identity, register
from textmill.tracking.store import OWNER, Store, flatten, is_alive, uploading
from textmill.workspace.layout import CODE, model_dir, results_dir, run_dir
from textmill.workspace.params import read_entry, read_params, split_settings

EVALUATION, COMPLETE = "textmill.evaluation", "textmill.complete"
_MOST_PREDICTION_BYTES = 50_000_000


def sync(runs: Iterable[str], store: Store | None = None) -> Iterator[tuple[str, str | None, list[str]]]:
    """For each run: its name, its model's version if it has one, and what was left out and why."""
    with explaining_failure():
        store = store or Store()
        for run in runs:
            notes: list[str] = []
            version = None
            try:
                with store.lock:
                    version = _sync_run(store, run, notes)
            except UserError as error:
                notes.append(str(error))
            yield run, version, notes
        with store.lock:
            _bury_dead_runs(store)


def evaluation_key(evaluation: Mapping[str, Any]) -> str:
    """The same for the same answers on the same rows, whatever became of the pictures or the code."""
    outcome = [digest for name, digest in evaluation["sha256"].items() if name.endswith((".json", ".csv"))]
    return hashlib.sha256(json.dumps([outcome, evaluation["settings"]], sort_keys=True).encode()).hexdigest()[:32]


def _sync_run(store: Store, run: str, notes: list[str]) -> str | None:
    if not (model_dir(run) / "bundle.json").is_file():
        return None
    entry, evaluation = read_entry("runs", run), None
    try:
        record = read_json(run_dir(run) / "run.json")
        dataset = record["params"]["dataset"]
    except (ValueError, KeyError, TypeError, FileNotFoundError):
        raise UserError(f"{run_dir(run)} is damaged; restore it with `dvc checkout --force {run_dir(run)}`") from None
    try:
        evaluation = read_evaluation(run)
        source = evaluation["source"]
    except UserError as error:
        notes.append(str(error))
        source = read_entry("datasets", choose(dataset, read_params()["datasets"], f"{run}'s dataset"))["source"]
    run_id, version = store.finish(record, source, weights_digest(run), origin_tags()), None
    if evaluation:
        run_id, settings = _log_evaluation(store, run_id, record, evaluation), evaluation["settings"]
        version = find_version(store, run, identity(run, settings, evaluation["code"]))
    else:
        settings = split_settings(entry, f"runs.{run}.evaluate")[1]
    if not version:
        bundle = open_bundle(model_dir(run), CODE)
        code = prediction_code(bundle).digest()
        if not evaluation or evaluation["code"] != code:  # Nothing has shown yet that this code runs this model.
            settings = load_predictor([bundle], settings, f"runs.{run}.evaluate").settings.model_dump(mode="json")
            notes += [f"the code has changed since {run} was evaluated; run `dvc repro`"] if evaluation else []
        wanted = identity(run, settings, code)
        version = find_version(store, run, wanted) or register(store, run, bundle, run_id, settings, wanted)
    if Path.cwd() == workspace() and ALIAS not in store.client.get_model_version(run, version.version).aliases:
        store.client.set_registered_model_alias(run, ALIAS, version.version)
    return str(version.version)


def _log_evaluation(store: Store, run_id: str, record: Mapping[str, Any], evaluation: Mapping[str, Any]) -> str:
    """The first evaluation goes into the training's run. Params cannot change, so each other one is a child of it."""
    client, key, run = store.client, evaluation_key(evaluation), record["name"]
    target = client.get_run(run_id)
    if target.data.tags.get(EVALUATION, key) != key:
        tags = {EVALUATION: key, "mlflow.parentRunId": run_id}
        query = " and ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        children = client.search_runs([target.info.experiment_id], query)
        target = (
            children[0]
            if children
            else client.get_run(store.create(record, evaluation["source"], tags | origin_tags()))
        )
    run_id = target.info.run_id
    if COMPLETE in target.data.tags and (not database() or client.list_artifacts(run_id)):
        return run_id
    split = evaluation["split"]
    params = flatten({**record["params"], "evaluate": evaluation["settings"] | {"split": split}})
    store.write(run_id, params, [(EVALUATION, key), (f"sha256.data.{split}_rows", evaluation["rows_digest"])])
    prefix = "" if split == "test" else "final_valid_"  # The curves have taken `valid_`.
    scores = [(prefix + name, value, 0, time.time()) for name, value in evaluation["metrics"].items()]
    store.plot(run_id, scores + read_journal(key)[1])
    with tempfile.TemporaryDirectory() as scratch, uploading():
        for file in [*result_files(run), results_dir(run) / "evaluation.json"]:
            if file.name != "predictions.csv" or file.stat().st_size <= _MOST_PREDICTION_BYTES:
                copy = Path(scratch, file.relative_to(results_dir(run)))
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(file, copy)
        client.log_artifacts(run_id, scratch)
    if target.info.status != "FINISHED":
        client.set_terminated(run_id, "FINISHED")
    store.write(run_id, tags=[(COMPLETE, "true")])
    return run_id


def _bury_dead_runs(store: Store) -> None:
    """A run of ours that nobody is writing to any more. A later training or sync of it takes it up again."""
    experiments = [experiment.experiment_id for experiment in store.client.search_experiments()]
    for run in store.client.search_runs(experiments, "status = 'RUNNING' and tags.`sha256.code` != ''"):
        # A run that another machine is backfilling has no owner, and is done in seconds.
        young = OWNER not in run.data.tags and not database() and time.time() - run.info.start_time / 1000 < 60
        if not young and not is_alive(run):
            store.client.set_terminated(run.info.run_id, "KILLED")


@contextmanager
def syncing_after(run: str) -> Iterator[Callable[[dict[str, float]], None]]:
    """Sync `run` if the block succeeds. A second process opens the store meanwhile. Yields a taker of timings."""
    helper = start_helper("textmill.tracking.sync", run, subprocess.PIPE)
    try:
        yield lambda timings: note(evaluation_key(read_evaluation(run)), figures=timings, epoch=0, time=time.time())
        said = helper.communicate(b"sync")[0].decode().strip()
    except BaseException:
        helper.kill()
        helper.wait()
        raise
    if said or helper.returncode:
        print(
            f"warning: {said or 'MLflow has not taken this run'}\n`textmill sync` adds what is missing later.",
            file=sys.stderr,
        )


def _sync_when_told(run: str) -> None:
    gc.disable()  # This process is brief, and collecting would take a third of it.
    store = None
    with suppress(Exception):  # If so, `sync` tries again and explains.
        store = Store()
        import_module("mlflow.pyfunc")
    if sys.stdin.read():
        try:
            said = [line for _, _, notes in sync([run], store) for line in notes]
        except UserError as error:
            said = [str(error)]
        print(*said, sep="\n", flush=True)
    os._exit(0)  # The stage waits for this process, and unloading MLflow is slow.


if __name__ == "__main__":
    _sync_when_told(sys.argv[1])
