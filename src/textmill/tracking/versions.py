"""Reading a registered version back, with the record of which inputs it has learned."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.evaluation.learned import Learned, learned_here
from textmill.tracking.location import database
from textmill.tracking.store import Store, uploading

_TAG, _FILE = "textmill.learned", "learned.npz"


def keep_learned(store: Store, run: str, version: Any) -> None:
    """`version` must be the model in the workspace. If its rows are not here, a later sync adds the record."""
    client = store.client
    if _TAG in client.get_model_version(version.name, version.version).tags and (
        not database() or any(file.path == _FILE for file in client.list_artifacts(version.run_id))
    ):
        return
    with suppress(UserError), tempfile.TemporaryDirectory() as scratch, uploading():
        learned_here(run).save(Path(scratch, _FILE))
        client.log_artifact(version.run_id, str(Path(scratch, _FILE)))
        client.set_model_version_tag(version.name, version.version, _TAG, _FILE)


def could_name_a_version(name: str) -> bool:
    """Whether to ask the store. One that is not there is not made."""
    file = database()
    return bool(re.fullmatch(r"[\w-]+", name)) and name != "HEAD" and (file is None or file.is_file())


def named_version(store: Store, run: str, name: str) -> Any:
    """The version with this alias or number, if any. A user with names of their own also sees the team's aliases."""
    own, teams = store.names.model(run), store.names.of_team.model(run)
    found = _version_of(store, own, name)
    return found if found or own == teams or name.isdecimal() else _version_of(store, teams, name)


def _version_of(store: Store, registered: str, name: str) -> Any:
    for model in store.client.search_registered_models(f"name = '{registered}'"):
        number = str(store.client.get_registered_model(model.name).aliases.get(name, name))
        versions = store.client.search_model_versions(f"name = '{model.name}'")
        return next((version for version in versions if str(version.version) == number), None)
    return None


def download_model(store: Store, version: Any, folder: Path) -> tuple[Path, dict[str, Any]]:
    """Its bundle's folder, and its settings. None of the code that MLflow keeps with it is run."""
    from mlflow.artifacts import download_artifacts
    from mlflow.models import Model

    place = store.client.get_model_version_download_uri(version.name, version.version)
    with uploading():
        copy = Path(download_artifacts(place, dst_path=str(folder), tracking_uri=store.client.tracking_uri))
    flavor = Model.load(copy).flavors["python_function"]
    return copy / flavor["data"], dict(flavor.get("config") or {})


def download_learned(store: Store, version: Any, folder: Path) -> Learned | None:
    """None for a version that was registered without the record."""
    if not any(file.path == _FILE for file in store.client.list_artifacts(version.run_id)):
        return None
    with uploading():
        return Learned.load(Path(store.client.download_artifacts(version.run_id, _FILE, str(folder))))
