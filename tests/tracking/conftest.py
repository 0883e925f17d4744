import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.evaluation.projects import add_run, points, produce
from tests.tracking.postgres import running_postgres
from textmill.files import write_files
from textmill.pipeline.fingerprints import STAGES, fingerprints
from textmill.tracking.location import PRIVATE
from textmill.tracking.store import Store
from textmill.workspace.layout import FINGERPRINTS

ROOT = Path(__file__).parents[2]
os.environ.update(PRIVATE)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    """A project whose run `r` is trained and evaluated, and an empty store."""
    folder = tmp_path_factory.mktemp("template")
    with pytest.MonkeyPatch.context() as patch:
        enter(folder, patch)
        add_run("r", "mlp", points(3, 100, 0), points(3, 20, 1), source="s")
        produce("r")
        write_files(FINGERPRINTS, fingerprints(STAGES, {"r": "mlp"}))
        Store()
    return folder


@pytest.fixture
def project(template, tmp_path, monkeypatch):
    folder = shutil.copytree(template, tmp_path / "my 50% project")
    enter(folder, monkeypatch)
    return folder


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


def enter(folder, patch):
    patch.chdir(folder)
    for name in "DVC_ROOT", "DVC_EXP_NAME", "MLFLOW_TRACKING_URI", "TEXTMILL_ARTIFACT_ROOT":
        patch.delenv(name, raising=False)
    patch.setenv("PYTHONPATH", f"{ROOT / 'src'}{os.pathsep}{ROOT}")
    patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
