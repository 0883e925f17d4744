"""The links that MLflow's UI follows: from a run to its data, and between a run, a logged model and a version."""

import json
from collections.abc import Iterable
from typing import Any

from textmill.tracking.store import Store, if_found
from textmill.workspace.layout import source_dir

_VERSIONS = "mlflow.modelVersions"
_CONTEXTS = {"train": "training", "valid": "validation", "test": "testing"}


def link_data(store: Store, run_id: str, source: str, split: str, digest: str) -> None:
    make, place = store.entities, json.dumps({"uri": (source_dir(source) / f"{split}.parquet").as_posix()})
    context = make.InputTag("mlflow.data.context", _CONTEXTS[split])
    store.client.log_inputs(run_id, [make.DatasetInput(make.Dataset(source, digest[:8], "local", place), [context])])


def link_model(store: Store, version: Any, run_id: str, scores: Iterable[str]) -> None:
    """Make the version's logged model an output of the run, and give it the run's figures that `scores` names."""
    client, make = store.client, store.entities
    model_id = version.source.removeprefix("models:/")
    logged = model_id.startswith("m-") and if_found(client.get_logged_model, model_id)
    if not logged or not (run := live_run(store, run_id)):
        return
    if _VERSIONS not in logged.tags:
        versions = [{"name": version.name, "version": int(version.version)}]
        client.set_logged_model_tags(model_id, {_VERSIONS: json.dumps(versions)})
    if model_id not in [output.model_id for output in run.outputs.model_outputs]:
        client.log_outputs(run_id, [make.LoggedModelOutput(model_id, 0)])
    missing = (run.data.metrics.keys() & scores) - {one.key for one in logged.metrics or () if one.run_id == run_id}
    # At the same times, or the run would get each point twice.
    points = [client.get_metric_history(run_id, name)[-1] for name in sorted(missing)]
    if points:
        client.log_batch(run_id, [make.Metric(at.key, at.value, at.timestamp, at.step, model_id) for at in points])


def live_run(store: Store, run_id: str | None) -> Any:
    """The run, unless it has been deleted."""
    run = run_id and if_found(store.client.get_run, run_id)
    return run if run and run.info.lifecycle_stage == "active" else None
