"""A team's set-up: an S3-compatible DVC remote, on loopback."""

import pytest

from tests.pipeline.project import Project
from tests.pipeline.test_faults import OUTPUTS, query
from tests.tracking.servers import free_port

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
KEYS |= {"AWS_EC2_METADATA_DISABLED": "true"}


def test_a_second_clone_pulls_and_runs_nothing(project, tmp_path, monkeypatch):
    pytest.importorskip("dvc_s3")
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    port = free_port()
    server, url = moto.ThreadedMotoServer("127.0.0.1", port, verbose=False), f"http://127.0.0.1:{port}"
    server.start()
    try:
        boto3.client("s3", endpoint_url=url).create_bucket(Bucket="team")
        project.run("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
        clone = Project(tmp_path / "clone")
        for one, verb in (project, "push"), (clone, "pull"):
            one.run("dvc", "remote", "add", "--default", "team", "s3://team/dvc")
            one.run("dvc", "remote", "modify", "team", "endpointurl", url)
            one.run("dvc", verb, env=KEYS)
    finally:
        server.stop()
    assert clone.repro() == set() and clone.digests("data", *OUTPUTS) == project.digests("data", *OUTPUTS)
    clone.run("textmill", "sync")
    assert query(clone, "SELECT name FROM registered_model_aliases ORDER BY name") == [("gru",), ("mlp",)]
