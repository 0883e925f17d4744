"""What is done to a database before MLflow may open it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from textmill.tracking.failures import unusable
from textmill.tracking.location import artifact_root, database, is_database_server, sqlite_uri, tracking_uri
from textmill.workspace.tools import shell_word

SOURCE = "textmill.source"
"""The tag of the experiments that are ours."""
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def prepare_database() -> None:
    file = database()
    if file and not (file.exists() and file.stat().st_size):
        _create(file)
    elif file:
        _check_schema()
        _relocate(file)
    elif is_database_server():
        _check_schema()


def _create(file: Path) -> None:
    """MLflow's migrations are no transaction, so they run on a scratch file that a kill can leave behind."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    scratch = file.with_name(f"{file.name}.partial")
    for stale in file.parent.glob(f"{scratch.name}*"):
        stale.unlink()
    store = SqlAlchemyStore(sqlite_uri(scratch), artifact_root().as_uri())
    store.engine.dispose()
    scratch.replace(file)


def _check_schema() -> None:
    """MLflow itself would migrate an old one with no backup, and retry a failed connection for 100 seconds."""
    from alembic.script import ScriptDirectory
    from mlflow import __version__
    from mlflow.store.db import utils

    try:
        engine = utils.create_sqlalchemy_engine(tracking_uri())
    except ModuleNotFoundError as error:
        remedy = "install it, or name one that you have, as in postgresql+psycopg2://"
        raise unusable(f"needs the driver {error.name}; {remedy}") from None
    found = utils._get_schema_version(engine)
    engine.dispose()
    migrations = ScriptDirectory.from_config(utils._get_alembic_config(""))
    newest, *older = (migration.revision for migration in migrations.walk_revisions())
    if found in older:
        uri = shell_word(tracking_uri()) if database() else '"$MLFLOW_TRACKING_URI"'
        raise unusable(f"is from an older MLflow; back it up, then run `mlflow db upgrade {uri}`")
    if found not in (newest, None):
        raise unusable(
            f"is from a newer MLflow than {__version__}; leave it as it is, and upgrade textmill, "
            "or serve it with that MLflow's `mlflow server` and name the server in MLFLOW_TRACKING_URI"
        )


def _relocate(file: Path) -> None:
    """MLflow keeps absolute paths. If the folder was moved or copied, point them at the files beside the database."""
    ours = "SELECT value, artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?"
    with closing(sqlite3.connect(file, timeout=20)) as db, db:
        for source, old in db.execute(ours, [SOURCE]).fetchall():
            if old.startswith("file:") and old != (here := (artifact_root() / source).as_uri()):
                for table, column in _PATH_COLUMNS:
                    change = f"{column} = ? || substr({column}, ?) WHERE instr({column} || '/', ?) = 1"
                    db.execute(f"UPDATE {table} SET {change}", (here, len(old) + 1, f"{old}/"))
