"""Stores that really fail. Each message gives the cause and a remedy that keeps the runs."""

import json
import re
import shlex
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import sqlalchemy

from tests.tracking.servers import dump, free_port
from textmill.errors import UserError
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

pytestmark = pytest.mark.usefixtures("project")
STORE = Path("mlflow.db")


@pytest.fixture
def refusal(monkeypatch):
    def message(uri=None):
        if uri:
            monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        with pytest.raises(UserError) as caught:
            list(sync(["r"]))
        assert not re.search("delet|remov|s3cr|3t-word|\n", str(caught.value))
        return str(caught.value)

    return message


def test_an_older_store_is_left_alone_until_the_advice_is_followed_and_then_has_every_run(refusal):
    STORE.unlink()
    with closing(sqlite3.connect(STORE)) as db:
        db.executescript((Path(__file__).parent / "stored/mlflow-2.22.sql").read_text())
    before = dump()
    advice = re.search("is from an older MLflow; back it up, then run `(.*)`", refusal())
    assert dump() == before
    subprocess.run(shlex.split(advice[1]), check=True)
    assert list(sync(["r"])) == [("r", "1", [])]
    store = Store()
    past = {run.info.run_name: run for run in store.client.search_runs(["1"], "", store.entities.ViewType.ALL)}
    assert {name: (run.info.status, run.info.lifecycle_stage) for name, run in past.items()} == {
        "good": ("FINISHED", "active"),
        "bad": ("FAILED", "active"),
        "gone": ("FINISHED", "deleted"),
    }
    good = store.client.get_model_version_by_alias("past", "production").run_id
    assert (good, past["good"].data.params) == (past["good"].info.run_id, {"lr": "0.1"})
    assert [point.value for point in store.client.get_metric_history(good, "loss")] == [1, 1 / 2, 1 / 3]


def test_a_store_that_is_a_folder_has_its_runs_after_the_advice(refusal, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        patch.setenv("MLFLOW_TRACKING_URI", Path("old").resolve().as_uri())
        client = Store().client
        past = client.create_run(client.create_experiment("past")).info.run_id
    Path("old").rename("FOLDER")
    advice = re.search("is the folder of an older MLflow; run `(.*? (sqlite:.*?))`", refusal("FOLDER"))
    subprocess.run(shlex.split(advice[1]), check=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", advice[2])
    assert list(sync(["r"])) == [("r", "1", [])]
    assert Store().client.get_run(past)


def test_a_newer_schema_is_not_taken_for_an_older_one(refusal):
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = 'f07u7e'")
    before = dump()
    assert "is from a newer MLflow than 3." in refusal()
    assert dump() == before


@pytest.mark.parametrize("damage", [lambda whole: b"not a database" * 100, lambda whole: whole[: len(whole) // 2]])
def test_a_damaged_file_is_kept(damage, refusal):
    STORE.write_bytes(content := damage(STORE.read_bytes()))
    assert "is damaged, or is no database; copy it to a safe place" in refusal()
    assert STORE.read_bytes() == content
    STORE.rename("damaged.db")
    assert list(sync(["r"])) == [("r", "1", [])]


def test_a_locked_file(refusal):
    with closing(sqlite3.connect(STORE)) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert "is locked by another program" in refusal()
    assert list(sync(["r"])) == [("r", "1", [])]


def test_a_read_only_file(refusal):
    with STORE.open("r+b") as file:  # Root ignores permissions, so use SQLite's own mark for a read-only file.
        file.seek(18)
        file.write(b"\x03")
    assert "give this user write access" in refusal()


def test_a_full_file(refusal):
    def limit(connection, _):
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size.

    with closing(sqlite3.connect(STORE)) as db:
        db.execute("VACUUM")
    record = Path("artifacts/runs/r/run.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"code": "long" * 1200}))
    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", limit)
    try:
        assert "free some space" in refusal()
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "connect", limit)


def test_a_missing_folder_starts_no_empty_store(refusal):
    assert f"mount or create {Path('share').resolve()}," in refusal("sqlite:///share/team.db")
    assert not Path("share").exists()


def test_a_folder_in_place_of_the_file(refusal):
    assert "check that it is a file" in refusal("sqlite:///artifacts")


@pytest.mark.parametrize("scheme", ["postgres", "htp", "postgresql+nothing"])
def test_an_unknown_scheme(scheme, refusal):
    assert "is no address that MLflow knows" in refusal(f"{scheme}://me:s3cr3t-word@127.0.0.1:{free_port()}/runs")


@pytest.mark.parametrize("login", ["me:s3cr3t-word@HOST/runs", "me:s3cr/3t-word@HOST/runs", "HOST/runs?password=s3cr"])
def test_a_missing_driver(login, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    address = f"127.0.0.1:{free_port()}"
    said = refusal(f"mysql+pymysql://{login.replace('HOST', address)}")
    assert f"at mysql+pymysql://{address}/runs needs the driver pymysql" in said


def test_a_database_server(postgres, refusal):
    assert "does not answer; start its server" in refusal(postgres.uri("postgres", port=free_port()))
    assert "refuses the login" in refusal(postgres.uri("postgres", "s3cr-wrong"))
    assert "create the database" in refusal(postgres.uri("absent"))
    with sqlalchemy.create_engine(uri := postgres.uri(postgres.new_database())).begin() as db:
        db.exec_driver_sql("CREATE TABLE alembic_version AS SELECT '451aebb31d03' AS version_num")
    assert 'back it up, then run `mlflow db upgrade "$MLFLOW_TRACKING_URI"`' in refusal(uri)


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (401, "Not s3cr3t-word", "wants a valid login"),
        (403, "Invalid Host header", "ask its administrator"),
        (403, '{"error_code": "PERMISSION_DENIED"}', "ask its administrator"),
        (404, "<html>Not found</html>", "correct the port and the path"),
        (500, '{"error_code": "INTERNAL_ERROR"}', "status 500; see the server's log"),
        (429, "Slow down", "too many requests; try again later"),
        (503, "Busy", "status 503; see the server's log"),
        (401, '{"detail": "Sign in"}', "something other than MLflow"),
        (200, "<html>Sign in</html>", "something other than MLflow"),
    ],
)
def test_a_servers_refusals(status, body, advice, refusal, monkeypatch):
    monkeypatch.setattr("textmill.tracking.patience.PAUSES", {429: (0, 0), 503: (0,)})

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert advice in refusal(f"http://me:s3cr3t-word@127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def test_a_server_that_is_down_or_silent(refusal, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in free_port(), silent.getsockname()[1]:
            assert "does not answer" in refusal(f"http://me:s3cr3t-word@127.0.0.1:{port}")
