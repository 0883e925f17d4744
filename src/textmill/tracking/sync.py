"""Bring MLflow up to date with the journals and the outputs on disk. Doing it twice changes nothing."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from textmill.config import choose
from textmill.errors import UserError
from textmill.evaluation.results import read_evaluation, result_files
from textmill.runtime.bundle import open_bundle
from textmill.serving.loading import load_predictor
from textmill.shipping.copying import prediction_code
from textmill.tracking.failures import explaining_failure
from textmill.tracking.journal import evaluation_key, finished_state, origin_tags, read_journal
from textmill.tracking.location import database, workspace
from textmill.tracking.registry import CURRENT, find_version, identity, register
from textmill.tracking.runs import bury_dead_runs, sync_training
from textmill.tracking.store import Store, uploading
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
            bury_dead_runs(store)


def _sync_run(store: Store, run: str, notes: list[str]) -> str | None:
    if not (model_dir(run) / "bundle.json").is_file():
        return None
    entry, evaluation = read_entry("runs", run), None
    try:
        state = finished_state(run)
        record, weights = state["record"], state["weights"]
        dataset, journal = record["params"]["dataset"], read_journal(record["key"])
    except (ValueError, KeyError, TypeError, FileNotFoundError):
        raise UserError(f"{run_dir(run)} is damaged; restore it with `dvc checkout --force {run_dir(run)}`") from None
    try:
        evaluation = read_evaluation(run)
        source = evaluation["source"]
    except UserError as error:
        notes.append(str(error))
        source = read_entry("datasets", choose(dataset, read_params()["datasets"], f"{run}'s dataset"))["source"]
    journal.state, journal.tags = state | {"source": source}, origin_tags() | journal.tags
    run_id, version = sync_training(store, journal), None
    if evaluation:
        run_id, settings = _sync_evaluation(store, run_id, record, evaluation), evaluation["settings"]
        version = find_version(store, run, identity(weights, settings, evaluation["code"]))
    else:
        settings = split_settings(entry, f"runs.{run}.evaluate")[1]
    if not version:
        bundle = open_bundle(model_dir(run), CODE)
        code = prediction_code(bundle).digest()
        if not evaluation or evaluation["code"] != code:  # Nothing has shown yet that this code runs this model.
            settings = load_predictor([bundle], settings, f"runs.{run}.evaluate").settings.model_dump(mode="json")
            notes += [f"the code has changed since {run} was evaluated; run `dvc repro`"] if evaluation else []
        wanted = identity(weights, settings, code)
        version = find_version(store, run, wanted) or register(store, run, bundle, run_id, settings, wanted)
    if Path.cwd() == workspace() and CURRENT not in store.client.get_model_version(run, version.version).aliases:
        store.client.set_registered_model_alias(run, CURRENT, version.version)
    return str(version.version)


def _sync_evaluation(store: Store, run_id: str, record: Mapping[str, Any], evaluation: Mapping[str, Any]) -> str:
    """The first evaluation goes into the training's run. Params cannot change, so each other one is a child of it."""
    client, key, source, split = store.client, evaluation_key(evaluation), evaluation["source"], evaluation["split"]
    target = client.get_run(run_id)
    if target.data.tags.get(EVALUATION, key) != key:
        tags = {EVALUATION: key, "mlflow.parentRunId": run_id}
        children = store.find(source, tags)
        target = children[0] if children else store.create(record, source, tags | origin_tags())
    run_id = target.info.run_id
    if COMPLETE in target.data.tags and (not database() or client.list_artifacts(run_id)):
        return run_id
    params = record["params"] | {"evaluate": evaluation["settings"] | {"split": split}}
    tags = {EVALUATION: key, f"sha256.data.{split}_rows": evaluation["rows_digest"]}
    prefix = "" if split == "test" else "final_valid_"  # The curves have taken `valid_`.
    scores = {(prefix + name, 0): (value, time.time()) for name, value in evaluation["metrics"].items()}
    store.write(target, params, tags, scores | read_journal(key).points)
    _upload_results(store, run_id, record["name"])
    if target.info.status != "FINISHED":
        client.set_terminated(run_id, "FINISHED")
    client.set_tag(run_id, COMPLETE, "true")
    return run_id


def _upload_results(store: Store, run_id: str, run: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, uploading():
        for file in [*result_files(run), results_dir(run) / "evaluation.json"]:
            if file.name != "predictions.csv" or file.stat().st_size <= _MOST_PREDICTION_BYTES:
                copy = Path(scratch, file.relative_to(results_dir(run)))
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(file, copy)
        store.client.log_artifacts(run_id, scratch)
