"""A team's set-up, all of it real: PostgreSQL, behind `mlflow server` with basic auth, and users with their clones."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from tests.evaluation.projects import change, produce
from tests.tracking.postgres import PASSWORD
from tests.tracking.servers import free_port, serving
from textmill.cli.compare import compare
from textmill.cli.promote import promote
from textmill.cli.sync import sync as sync_command
from textmill.errors import UserError
from textmill.pipeline.evaluate import run_evaluate
from textmill.project.create import create_project
from textmill.tracking.runs import HEARTBEAT, OWNER
from textmill.tracking.store import Store
from textmill.tracking.sync import sync
from textmill.tracking.versions import named_version
from textmill.workspace.sharing import SHARING, read_sharing
from textmill.workspace.tools import git

PASSWORDS = {user: f"{user}-0pen-s3same" for user in ("admin", "first", "second")}
LOW = [[-2, -2, -2]]
AUTH = """\
[mlflow]
default_permission = READ
database_uri = {users}
admin_username = admin
auth_cache_ttl_seconds = 600
"""


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    from mlflow.server.auth.client import AuthServiceClient

    folder, port, database = tmp_path_factory.mktemp("server"), free_port(), postgres.new_database()
    (folder / "auth.ini").write_text(AUTH.format(users=postgres.uri(postgres.new_database())))
    env = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": postgres.uri(database),
        "MLFLOW_AUTH_CONFIG_PATH": "auth.ini",
        "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORDS["admin"],
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "only-for-this-test",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--app-name", "basic-auth", "--artifacts-destination", "files", "--workers", "1"]
    command = [sys.executable, "-m", "mlflow", "server", *options, "--host", "127.0.0.1", "--port", str(port)]
    with serving(command, port, env=env, cwd=folder):
        admin = AuthServiceClient(f"http://admin:{PASSWORDS['admin']}@127.0.0.1:{port}")
        for user in "first", "second":
            admin.create_user(user, PASSWORDS[user])
        yield SimpleNamespace(port=port, folder=folder, database=database, admin=admin)


@pytest.fixture
def become(server, monkeypatch):
    def enter(user, folder, port=server.port):
        monkeypatch.chdir(folder)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user)
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORDS[user])
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "300")

    return enter


def new_project(template, root):
    """As `textmill init` makes it, with the template's run trained and committed."""
    create_project(root)
    shutil.copytree(template, root, ignore=shutil.ignore_patterns("mlflow.db*", "mlruns"), dirs_exist_ok=True)
    git(root, "add", "--all")
    git(root, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--message", "Train")
    return root


def clone(root, place):
    git(root, "clone", ".", str(place))
    for pulled in "artifacts", "results":
        shutil.copytree(root / pulled, place / pulled, dirs_exist_ok=True)
    return place


def answer(address):
    import mlflow

    return mlflow.pyfunc.load_model(address).predict(LOW)[0]


def always_high():
    """A second model that the first is told from by its answer."""
    change("r", "evaluate", threshold=1)
    run_evaluate("r")


def test_two_users_sync_their_clones_and_load_each_others_models(server, become, postgres, template, tmp_path, capfd):
    first = new_project(template, tmp_path / "first/tickets")
    second, name = clone(first, tmp_path / "second/another-folder"), read_sharing(first).name
    become("first", first)
    sync_command()
    said = capfd.readouterr()
    assert said.out == f"models:/{name}.r@current is version 1\n"

    become("second", second)
    with pytest.MonkeyPatch.context() as patch:  # The real stages, with the login in the address.
        patch.setenv("MLFLOW_TRACKING_URI", f"http://second:{PASSWORDS['second']}@127.0.0.1:{server.port}")
        patch.setenv("PYTHONIOENCODING", "cp1252")
        for variable in "MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD":
            patch.delenv(variable)
        change("r", "train", seed=2)
        change("r", "evaluate", threshold=1)
        produce("r")
        subprocess.run([sys.executable, "-m", "stages.evaluate", "r"], check=True)
    sync_command()
    more = capfd.readouterr()
    assert more.out.endswith(f"yours are named {name}.second.*.\nmodels:/{name}.second.r@current is version 1\n")
    assert "warning" not in more.err
    assert answer(f"models:/{name}.r@current") == "low"
    become("first", first)
    assert answer(f"models:/{name}.second.r@current") == "high"
    promote("r")
    assert capfd.readouterr().out == f"models:/{name}.r@production was not set, and is now version 1.\n"
    become("second", second)
    found = [named_version(Store(), "r", ref).name for ref in ("production", "current", "1")]
    assert found == [f"{name}.r", f"{name}.second.r", f"{name}.second.r"]
    compare(["r", "r@production"])
    assert "r against r@production: -50.00" in capfd.readouterr().out
    become("first", first)

    experiment = Store().experiment("s")
    server.admin.grant_user_permission("second", "experiment", experiment, "EDIT")
    server.admin.grant_user_permission("second", "registered_model", f"{name}.r", "EDIT")
    become("second", second)
    assert list(sync(["r"])) == [("r", "2", [])]
    become("first", first)
    assert [answer(f"models:/{name}.r{version}") for version in ("/1", "@current")] == ["low", "high"]
    assert sorted(run.data.tags["mlflow.user"] for run in Store().client.search_runs([experiment])) == [
        "first",
        "second",
    ]

    kept = [file for top in (first, second, server.folder / "files") for file in top.rglob("*") if file.is_file()]
    texts = [*said, *more, *capfd.readouterr(), postgres.dump(server.database), git(first, "log", "--all", "--patch")]
    everything = b"".join([*map(Path.read_bytes, kept), *map(str.encode, texts)])
    assert f"{name}.second.r".encode() in everything
    assert not [password for password in (*PASSWORDS.values(), PASSWORD) if password.encode() in everything]


def test_projects_with_the_same_folder_source_and_run_stay_apart(become, template, tmp_path):
    one, other, earlier = (new_project(template, tmp_path / team / "tickets") for team in "abc")
    become("first", one)
    assert list(sync(["r"])) == [("r", "1", [])]
    silent = Store().create({"name": "r", "data": {}, "code": "c"}, "s", {OWNER: "elsewhere 1 1", HEARTBEAT: "1"})
    become("second", other)
    always_high()
    assert list(sync(["r"])) == [("r", "1", [])]
    assert Store().client.get_run(silent.info.run_id).info.status == "RUNNING"
    assert [answer(f"models:/{read_sharing(root).name}.r@current") for root in (one, other)] == ["low", "high"]
    become("second", earlier)
    SHARING.unlink()
    assert list(sync(["r"])) == [("r", "1", [])]
    assert answer("models:/r@current") == "low"


@contextmanager
def proxy(port, refusal):
    """Passes each request on to the server, unless `refusal(method, path)` gives a status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            empty = len(b"0\r\n\r\n") if "Transfer-Encoding" in self.headers else 0  # An empty file comes chunked.
            body = self.rfile.read(int(self.headers.get("Content-Length", empty)))
            status, content = refusal(self.command, self.path), b"<html>No</html>"
            if not status:
                (link := HTTPConnection("127.0.0.1", port)).request(self.command, self.path, body, self.headers)
                status, content = (reply := link.getresponse()).status, reply.read()
                link.close()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        Thread(target=front.serve_forever, args=[0.01]).start()
        try:
            yield front.server_port
        finally:
            front.shutdown()


def test_a_server_without_logged_models_and_then_a_busy_one(server, become, template, tmp_path, monkeypatch):
    root, upgraded, refused = new_project(template, tmp_path / "tickets"), False, set()
    monkeypatch.setattr("textmill.tracking.patience.PAUSES", {429: (0,) * 5})

    def refusal(method, path):
        if not upgraded:
            return 404 * ("/logged-models" in path)
        kind = method, re.sub(r"(/artifacts|/m-|\?).*", "", path)
        return None if kind in refused else refused.add(kind) or 429

    with proxy(server.port, refusal) as port:
        become("first", root, port)
        with pytest.raises(UserError, match="is a server of MLflow 2"):
            list(sync(["r"]))
        upgraded = True  # From here on, each kind of request is refused once.
        assert list(sync(["r"])) == [("r", "1", [])]
    assert {"GET", "POST", "PUT"} <= {method for method, _ in refused}
    become("second", root)
    assert answer(f"models:/{read_sharing(root).name}.r@current") == "low"


def test_a_database_with_no_server_needs_a_place_that_all_can_reach(postgres, template, tmp_path, monkeypatch):
    first = new_project(template, tmp_path / "first")
    second, share = clone(first, tmp_path / "second"), tmp_path / "our share"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres.uri(postgres.new_database()))
    monkeypatch.chdir(first)
    with pytest.raises(UserError, match="holds no files, so teammates could not load your models"):
        list(sync(["r"]))
    share.mkdir()
    with monkeypatch.context() as patch:
        patch.setenv("TEXTMILL_ARTIFACT_ROOT", str(share))
        assert list(sync(["r"])) == list(sync(["r"])) == [("r", "1", [])]
    monkeypatch.chdir(second)
    name = read_sharing(first).name
    shutil.rmtree(first)
    assert answer(f"models:/{name}.r@current") == "low"
    store = Store()
    assert store.client.get_experiment(store.experiment("new")).artifact_location == (share / f"{name}.new").as_uri()
    share.rename(tmp_path / "not mounted")
    with pytest.raises(UserError, match="our share, which this machine does not have"):
        list(sync(["r"]))
    assert not share.exists()
