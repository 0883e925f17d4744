import shutil

import pytest

from tests.pipeline.project import Project


@pytest.fixture(scope="session")
def reproduced(tmp_path_factory):
    """A project after its first `dvc repro`. Tests work on copies."""
    project = Project.create(tmp_path_factory.mktemp("first") / "project")
    assert len(project.repro()) == 12
    project.run("git", "add", "-A")
    project.run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "First run")
    return project


@pytest.fixture
def project(reproduced, tmp_path):
    return Project(shutil.copytree(reproduced.root, tmp_path / "project"))
