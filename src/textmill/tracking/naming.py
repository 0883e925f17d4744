"""What a project's experiments and models are called in a store. Only in a SQLite file is the project alone."""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote, urlsplit

from textmill.tracking.database import SOURCE
from textmill.tracking.failures import allowed
from textmill.tracking.location import database, is_server, tracking_uri, workspace
from textmill.workspace.params import PARAMS, read_params
from textmill.workspace.sharing import read_sharing


@dataclass(frozen=True)
class Names:
    project: str | None = None
    user: str | None = None
    """Set for one who may not write under the project's own names."""
    folder: str = ""
    """On Databricks, an experiment's name is a path."""

    def model(self, run: str) -> str:
        return ".".join(filter(None, [self.project, self.user, run]))

    def experiment(self, source: str) -> str:
        return self.folder + self.model(source)

    @property
    def of_team(self) -> Names:
        return replace(self, user=None)


def choose_names(client: Any) -> Names:
    """By default, basic auth lets only its maker write to an experiment. The project's oldest one decides for all."""
    if database():
        return Names()
    sharing = read_sharing(workspace())
    folder = sharing.databricks_folder.rstrip("/") + "/" if tracking_uri().startswith("databricks") else ""
    names, user = Names(sharing.name, None, folder), login()
    for oldest in own_experiments(client, names)[:1] if user else ():
        if not allowed(client.set_experiment_tag, oldest.experiment_id, SOURCE, oldest.tags[SOURCE]):
            return replace(names, user=re.sub(r"[^\w-]", "-", user or ""))
    return names


def own_experiments(client: Any, names: Names) -> list[Any]:
    """Oldest first. On a server, a project with no name can tell them from other such projects' only by its sources."""
    start = names.experiment("%")
    found = client.search_experiments(filter_string=f"name LIKE '{start}'", order_by=["creation_time ASC"])
    ours = [one for one in found if SOURCE in one.tags and one.name == names.experiment(one.tags[SOURCE])]
    if database() or names.project or not ours:
        return ours
    sources = read_params(workspace() / PARAMS)["sources"]
    return [one for one in ours if one.tags[SOURCE] in sources]


def login() -> str | None:
    """The user's name on the server, if it asks for one."""
    from mlflow.utils.credentials import read_mlflow_creds

    if not is_server():
        return None
    return unquote(urlsplit(tracking_uri()).username or "") or read_mlflow_creds().username
