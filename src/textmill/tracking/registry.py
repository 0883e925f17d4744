"""A trained model as a version in MLflow's registry, with the code that it needs and no pickle."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from textmill.files import read_json
from textmill.runtime.bundle import Bundle
from textmill.shipping.copying import copy_library, copy_model, prediction_code, requirements
from textmill.tracking.cards import model_card, sample_inputs
from textmill.tracking.failures import allowed
from textmill.tracking.lineage import live_run
from textmill.tracking.location import database
from textmill.tracking.store import Store, uploading
from textmill.workspace.code import Code
from textmill.workspace.layout import model_dir

CURRENT, PRODUCTION = "current", "production"
_IDENTITY, _CARD = "textmill.model", "textmill.description"
_CPU_TORCH = "--find-links https://download.pytorch.org/whl/cpu/torch/"
"""On Linux, PyPI's torch brings gigabytes of CUDA. This page lists only torch, whose `+cpu` builds pip ranks higher."""


def identity(weights: str, settings: Mapping[str, Any], code: str) -> str:
    """Of everything that decides a model's answers, and how a server gives them."""
    return _digest([weights, settings, code, _serving_code()])


@cache
def _serving_code() -> str:
    return Code().add_library("tracking.pyfunc").digest()


def find_version(store: Store, run: str, wanted: str) -> Any:
    """The newest version with this identity that still has its files and its run, if any."""
    name = store.names.model(run)
    versions = store.client.search_model_versions(f"name = '{name}' and tags.`{_IDENTITY}` = '{wanted}'")
    for found in sorted(versions, key=lambda found: -int(found.version)):
        if has_files(store, found) and live_run(store, found.run_id):
            return found
    return None


def register(store: Store, run: str, bundle: Bundle, run_id: str, settings: Mapping[str, Any], wanted: str) -> Any:
    from mlflow.exceptions import MlflowException

    client, name = store.client, store.names.model(run)
    experiment = client.get_run(run_id).info.experiment_id
    for left in client.search_logged_models([experiment], f"tags.`{_IDENTITY}` = '{wanted}'"):
        if left.status == "PENDING":  # An upload was cut short. On PostgreSQL, older servers cannot filter by this.
            allowed(client.delete_logged_model, left.model_id)
    logged = client.create_logged_model(experiment, run, run_id, {_IDENTITY: wanted}, model_type=bundle.kind)
    with tempfile.TemporaryDirectory() as scratch, uploading(), _trusting_our_pins():
        _save(Path(scratch), bundle, settings, logged)
        client.log_model_artifacts(logged.model_id, f"{scratch}/model")
    client.finalize_logged_model(logged.model_id, "READY")
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    return client.create_model_version(name, logged.model_uri, run_id, {_IDENTITY: wanted}, model_id=logged.model_id)


def describe_version(store: Store, version: Any, record: Mapping[str, Any], scores: str) -> None:
    if not version.description:
        card = _card(f"models:/{version.name}/{version.version}", record, scores)
        store.client.update_model_version(version.name, version.version, card)


def describe_model(store: Store, record: Mapping[str, Any]) -> None:
    """As its `current` version is, unless someone has written their own description."""
    model = store.client.get_registered_model(store.names.model(record["name"]))
    card = _card(f"models:/{model.name}@{CURRENT}", record)
    if model.description != card and (not model.description or model.tags.get(_CARD) == _digest(model.description)):
        store.client.update_registered_model(model.name, card)
        store.client.set_registered_model_tag(model.name, _CARD, _digest(card))


def _card(address: str, record: Mapping[str, Any], scores: str = "") -> str:
    return model_card(address, record, read_json(model_dir(record["name"]) / "codec.json"), scores)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _save(scratch: Path, bundle: Bundle, settings: Mapping[str, Any], logged: Any) -> None:
    import mlflow.pyfunc
    from mlflow.models import Model, ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    code = prediction_code(bundle).add_library("tracking.pyfunc")
    package = scratch / f"textmill_{code.digest()[:12]}"
    copy_library(code.library, package, package.name)
    copy_model(bundle, code, scratch / "data/model")
    # No input schema: MLflow's would refuse a plain list or, left unnamed, drop all but a table's first column.
    params = ParamSchema([ParamSpec("top", "long", 0), ParamSpec("explain", "boolean", False)])
    signature = ModelSignature(None, Schema([ColSpec("string")]), params)
    schema = read_json(bundle.folder / "codec.json")["schema"]
    mlflow.pyfunc.save_model(
        str(scratch / "model"),
        loader_module=f"{package.name}.tracking.pyfunc",
        data_path=str(scratch / "data/model"),
        code_paths=[str(package)],
        pip_requirements=_pinned(requirements(bundle, code, "mlflow", "pandas")),
        model_config=dict(settings) or None,
        mlflow_model=Model(run_id=logged.source_run_id, model_id=logged.model_id, signature=signature),
        metadata=schema,
        input_example=sample_inputs(schema),
    )


def _trusting_our_pins() -> AbstractContextManager[object]:
    """MLflow would list every installed file, for half a second, to check versions that were read from those files."""
    return patch("mlflow.utils.environment.warn_dependency_requirement_mismatches", lambda _: None)


def _pinned(versions: Mapping[str, str]) -> list[str]:
    return [_CPU_TORCH] * ("torch" in versions) + [f"{name}=={found}" for name, found in versions.items()]


def has_files(store: Store, found: Any) -> bool:
    """A server is trusted to have them."""
    from mlflow.utils.file_utils import local_file_uri_to_path

    if not database():
        return True
    place = store.client.get_model_version_download_uri(found.name, found.version)
    return not place.startswith("file:") or Path(local_file_uri_to_path(place), "MLmodel").is_file()
