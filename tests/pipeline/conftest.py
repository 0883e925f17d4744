import shutil

import pytest

from tests.pipeline.project import Project


@pytest.fixture(scope="session")
def reproduced(tmp_path_factory):
    """A project after its first `dvc repro`. Tests work on copies."""
    project = Project.create(tmp_path_factory.mktemp("first") / "project")
    assert len(project.repro()) == 12
    project.commit()
    return project


@pytest.fixture
def project(reproduced, tmp_path):
    return Project(shutil.copytree(reproduced.root, tmp_path / "project"))
