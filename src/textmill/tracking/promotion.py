"""The alias `production`, which moves only when someone asks for it."""

from typing import NamedTuple

from textmill.errors import UserError
from textmill.tracking.registry import CURRENT, PRODUCTION, has_files
from textmill.tracking.store import Store, if_found
from textmill.workspace.params import NAME


class Move(NamedTuple):
    before: int | None
    after: int


def promote(store: Store, run: str, version: int | None = None) -> Move:
    """Point the alias at `version`, or else where `current` points."""
    with store.lock:
        model, aliases = store.names.model(run), _aliases(store, run)
        version = version or aliases.get(CURRENT)
        versions = {int(found.version): found for found in store.client.search_model_versions(f"name = '{model}'")}
        if version not in versions:
            missing = f"version {version}" if version else f"`{CURRENT}` version"
            choices = ", ".join(map(str, sorted(versions)))
            remedy = f"give --version one of {choices}" if versions else f"run `dvc repro evaluate@{run}`"
            raise UserError(f"models:/{model} has no {missing}; {remedy}")
        if not has_files(store, versions[version]):
            raise UserError(f"the files of models:/{model}/{version} are gone; restore mlruns/ from a backup")
        if aliases.get(PRODUCTION) != version:
            store.client.set_registered_model_alias(model, PRODUCTION, str(version))
        return Move(aliases.get(PRODUCTION), version)


def _aliases(store: Store, run: str) -> dict[str, int]:
    if NAME.fullmatch(run) and (model := if_found(store.client.get_registered_model, store.names.model(run))):
        return {name: int(version) for name, version in model.aliases.items()}
    ours = store.client.search_registered_models(f"name LIKE '{store.names.model('%')}'")
    known = ", ".join(model.name.rpartition(".")[2] for model in ours) or "none"
    raise UserError(f"MLflow has no model {run!r}; `dvc repro` trains and registers a run. It has {known}")
