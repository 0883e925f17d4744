"""Bring MLflow up to date with the journals and the outputs on disk. Doing it twice changes nothing."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from textmill.config import choose
from textmill.errors import UserError
from textmill.evaluation.report import FIGURES, scores_line
from textmill.evaluation.results import read_evaluation, result_files
from textmill.files import hash_files
from textmill.runtime.bundle import open_bundle
from textmill.serving.loading import load_predictor
from textmill.shipping.copying import prediction_code
from textmill.tracking.failures import UnusableStore, explaining_failure
from textmill.tracking.journal import evaluation_key, finished_state, read_journal
from textmill.tracking.lineage import link_data, link_model
from textmill.tracking.location import database, workspace
from textmill.tracking.registry import CURRENT, describe_model, describe_version, find_version, identity, register
from textmill.tracking.runs import STARTED, best_figures, bury_dead_runs, describe_training, sync_training
from textmill.tracking.store import Store, uploading
from textmill.tracking.versions import keep_learned
from textmill.workspace.layout import CODE, model_dir, results_dir, run_dir
from textmill.workspace.params import read_entry, read_params, split_settings

EVALUATION, COMPLETE = "textmill.evaluation", "textmill.complete"
_NOTE, _ON_VALID = "mlflow.note.content", "final_valid_"  # The curves have taken `valid_`.
_SCORES = {prefix + name for prefix in ("", _ON_VALID) for name in FIGURES}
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
            except UnusableStore:
                raise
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
    except ValueError, KeyError, TypeError, FileNotFoundError:
        raise UserError(f"{run_dir(run)} is damaged; restore it with `dvc checkout --force {run_dir(run)}`") from None
    try:
        evaluation = read_evaluation(run)
        source = evaluation["source"]
    except UserError as error:
        notes.append(str(error))
        source = read_entry("datasets", choose(dataset, read_params()["datasets"], f"{run}'s dataset"))["source"]
    journal.state = state | {"source": source}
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
        if not (version := find_version(store, run, wanted)):
            version = register(store, run, bundle, run_id, settings, wanted)
            _link_earlier_versions(store, version)
    link_model(store, version, run_id, _SCORES)
    if evaluation:
        describe_version(store, version, record, scores_line(evaluation))
    keep_learned(store, run, version)
    in_workspace = workspace().samefile(".")
    if in_workspace and CURRENT not in store.client.get_model_version(version.name, version.version).aliases:
        store.client.set_registered_model_alias(version.name, CURRENT, version.version)
        describe_model(store, record)
    return str(version.version)


def _link_earlier_versions(store: Store, newest: Any) -> None:
    """An earlier release gave its versions no description, and did not link them."""
    for version in store.client.search_model_versions(f"name = '{newest.name}'"):
        if not version.description and version.version != newest.version:
            link_model(store, version, version.run_id, _SCORES)


def _sync_evaluation(store: Store, run_id: str, record: Mapping[str, Any], evaluation: Mapping[str, Any]) -> str:
    """The first evaluation goes into the training's run. Params cannot change, so each other one is a child of it."""
    client, key, source, split = store.client, evaluation_key(evaluation), evaluation["source"], evaluation["split"]
    target, journal = client.get_run(run_id), read_journal(key)
    if target.data.tags.get(EVALUATION, key) != key:
        tags = {EVALUATION: key, "mlflow.parentRunId": run_id}
        children, started = store.find(source, tags), float(journal.tags.get(STARTED, 0))
        target = children[0] if children else store.create(record, source, tags | journal.tags, started)
        if not target.inputs or not target.inputs.dataset_inputs:
            describe_training(store, target, record, source, "evaluate")
    run_id = target.info.run_id
    files = hash_files(results_dir(record["name"]) / "evaluation.json")[:32]  # It holds the others' hashes.
    if target.data.tags.get(COMPLETE) == files and (not database() or client.list_artifacts(run_id)):
        return run_id
    params = record["params"] | {"evaluate": evaluation["settings"] | {"split": split}}
    tags = {EVALUATION: key, f"sha256.data.{split}_rows": evaluation["rows_digest"]}
    if _NOTE not in target.data.tags:
        tags[_NOTE] = _summary(record, evaluation)
    prefix = "" if split == "test" else _ON_VALID
    scores = {(prefix + name, 0): (value, time.time()) for name, value in evaluation["metrics"].items()}
    store.write(target, params, tags, scores | journal.points)
    link_data(store, run_id, source, split, evaluation["rows_digest"])
    _upload_results(store, run_id, record["name"])
    if target.info.status != "FINISHED":
        store.end(run_id, "FINISHED", journal.ended if STARTED in target.data.tags else None)
    client.set_tag(run_id, COMPLETE, files)
    return run_id


def _summary(record: Mapping[str, Any], evaluation: Mapping[str, Any]) -> str:
    best = ", ".join(f"`{name}` {value:.4f}" for name, value in best_figures(record).items())
    kept = f"epoch {record['best_epoch']} of {len(record['history'])}"
    return f"{scores_line(evaluation)} The model is that of {kept}, with {best}. See `report.html` under Artifacts."


def _upload_results(store: Store, run_id: str, run: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, uploading():
        for file in [*result_files(run), results_dir(run) / "evaluation.json"]:
            if file.name != "predictions.csv" or file.stat().st_size <= _MOST_PREDICTION_BYTES:
                copy = Path(scratch, file.relative_to(results_dir(run)))
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(file, copy)
        store.client.log_artifacts(run_id, scratch)
