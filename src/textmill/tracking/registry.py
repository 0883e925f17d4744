"""A trained model as a version in MLflow's registry, with the code that it needs and no pickle."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textmill.files import read_json
from textmill.runtime.bundle import Bundle
from textmill.shipping.copying import copy_library, copy_model, prediction_code, requirements
from textmill.tracking.location import database
from textmill.tracking.store import Store, uploading

CURRENT, PRODUCTION = "current", "production"
_IDENTITY = "textmill.model"


def identity(weights: str, settings: Mapping[str, Any], code: str) -> str:
    """Of everything that decides a model's answers."""
    return hashlib.sha256(json.dumps([weights, settings, code], sort_keys=True).encode()).hexdigest()[:32]


def find_version(store: Store, run: str, wanted: str) -> Any:
    """The newest version with this identity that can still be loaded, if any."""
    versions = store.client.search_model_versions(f"name = '{run}' and tags.`{_IDENTITY}` = '{wanted}'")
    for found in sorted(versions, key=lambda found: -int(found.version)):
        if has_files(store, found):
            return found
    return None


def register(store: Store, run: str, bundle: Bundle, run_id: str, settings: Mapping[str, Any], wanted: str) -> Any:
    from mlflow.exceptions import MlflowException

    client = store.client
    experiment = client.get_run(run_id).info.experiment_id
    for left in client.search_logged_models([experiment], f"tags.`{_IDENTITY}` = '{wanted}' and status = 'PENDING'"):
        client.delete_logged_model(left.model_id)  # From an upload that was cut short.
    logged = client.create_logged_model(experiment, "model", run_id, {_IDENTITY: wanted})
    with tempfile.TemporaryDirectory() as scratch, uploading():
        _save(Path(scratch), bundle, settings, logged)
        client.log_model_artifacts(logged.model_id, f"{scratch}/model")
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [store.entities.LoggedModelOutput(logged.model_id, 0)])
    try:
        client.create_registered_model(run)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    return client.create_model_version(run, logged.model_uri, run_id, {_IDENTITY: wanted}, model_id=logged.model_id)


def _save(scratch: Path, bundle: Bundle, settings: Mapping[str, Any], logged: Any) -> None:
    import mlflow.pyfunc
    from mlflow.models import Model, ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    code = prediction_code(bundle).add_library("tracking.pyfunc")
    package = scratch / f"textmill_{code.digest()[:12]}"
    copy_library(code.library, package, package.name)
    copy_model(bundle, code, scratch / "data/model")
    # No input schema: MLflow's would refuse a plain list or, left unnamed, drop all but a table's first column.
    signature = ModelSignature(None, Schema([ColSpec("string")]), ParamSchema([ParamSpec("top", "long", 0)]))
    mlflow.pyfunc.save_model(
        str(scratch / "model"),
        loader_module=f"{package.name}.tracking.pyfunc",
        data_path=str(scratch / "data/model"),
        code_paths=[str(package)],
        pip_requirements=[f"{name}=={found}" for name, found in requirements(bundle, code, "mlflow", "pandas").items()],
        model_config=dict(settings) or None,
        mlflow_model=Model(run_id=logged.source_run_id, model_id=logged.model_id, signature=signature),
        metadata=read_json(bundle.folder / "codec.json")["schema"],
    )


def has_files(store: Store, found: Any) -> bool:
    """A server is trusted to have them."""
    from mlflow.utils.file_utils import local_file_uri_to_path

    if not database():
        return True
    place = store.client.get_model_version_download_uri(found.name, found.version)
    return not place.startswith("file:") or Path(local_file_uri_to_path(place), "MLmodel").is_file()
