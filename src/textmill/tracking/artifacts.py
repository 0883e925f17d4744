"""Where an experiment's files go. A server keeps them itself, but a database only notes the place."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textmill.tracking.failures import unusable
from textmill.tracking.location import artifact_root, database, is_database_server, workspace

_ROOT = "TEXTMILL_ARTIFACT_ROOT"


def new_place(name: str, others: Sequence[Any]) -> str | None:
    """For the experiment `name`. `others` are those that the project has already."""
    if database():
        return (artifact_root() / name).as_uri()
    if not is_database_server():
        return None
    if root := os.environ.get(_ROOT):
        root = root if "://" in root else (workspace() / root).as_uri()
    elif others:
        root = others[-1].artifact_location.rpartition("/")[0]
    else:
        raise unusable(
            "is a database, which holds no files, so teammates could not load your models; put `mlflow server` in "
            f"front of it and name that in MLFLOW_TRACKING_URI, or set {_ROOT} to a bucket or folder that all can reach"
        )
    check_place(place := f"{root.rstrip('/')}/{name}")
    return place


def check_place(place: str) -> None:
    """Or this user's files would go to a folder of the same name on their own disk, where nobody else looks."""
    from mlflow.utils.file_utils import local_file_uri_to_path

    if not is_database_server() or not place.startswith("file:"):
        return
    if not (root := Path(local_file_uri_to_path(place)).parent).is_dir():
        raise unusable(f"keeps its files in {root}, which this machine does not have; mount or create that folder")
