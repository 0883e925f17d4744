"""Stores that really fail. Each message gives the cause and a remedy that keeps the runs."""

import json
import os
import re
import shlex
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import sqlalchemy

from tests.tracking.servers import dump, free_port
from textmill.errors import UserError
from textmill.tracking.location import tracking_uri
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


def test_an_older_schema_is_left_alone_until_the_advice_is_followed(refusal):
    from alembic import command
    from mlflow.store.db import utils

    STORE.unlink()
    utils.InitialBase.metadata.create_all(sqlalchemy.create_engine(tracking_uri()))
    command.upgrade(utils._get_alembic_config(tracking_uri()), "+30")
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute("INSERT INTO experiments (experiment_id, name, lifecycle_stage) VALUES (7, 'past', 'active')")
    before = dump()
    advice = re.search("is from an older MLflow; back it up, then run `(.*)`", refusal())
    assert dump() == before
    subprocess.run(shlex.split(advice[1]), check=True)
    assert list(sync(["r"])) == [("r", "1", [])]
    assert any("'past'" in line for line in dump())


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


@pytest.fixture
def postgres():
    """The port of a new server, whose user `me` has the password `s3cr3t-word`."""
    pytest.importorskip("psycopg2")
    if not shutil.which("initdb"):
        pytest.skip("PostgreSQL is not installed")
    port, user = free_port(), "nobody" if os.getuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text("s3cr3t-word")

        def run(*command):
            subprocess.run([*command, "-D", "data"], cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "-U", "me", "--pwfile", "password", "-A", "scram-sha-256")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        yield port
        run("pg_ctl", "stop", "-m", "immediate")


def test_a_database_server(postgres, refusal, monkeypatch):
    form = "postgresql+psycopg2://me:{}@127.0.0.1:{}/{}".format
    assert "does not answer; start its server" in refusal(form("s3cr3t-word", free_port(), "postgres"))
    assert "refuses the login" in refusal(form("s3cr-wrong", postgres, "postgres"))
    assert "create the database" in refusal(form("s3cr3t-word", postgres, "absent"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := form("s3cr3t-word", postgres, "postgres"))
    assert list(sync(["r"])) == list(sync(["r"])) == [("r", "1", [])]
    with sqlalchemy.create_engine(uri).begin() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '451aebb31d03'")
    assert 'back it up, then run `mlflow db upgrade "$MLFLOW_TRACKING_URI"`' in refusal()


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (401, "Not s3cr3t-word", "wants a valid login"),
        (403, "Invalid Host header", "ask its administrator"),
        (403, '{"error_code": "PERMISSION_DENIED"}', "ask its administrator"),
        (404, "<html>Not found</html>", "correct the port and the path"),
        (500, '{"error_code": "INTERNAL_ERROR"}', "status 500; see the server's log"),
        (503, "Busy", "status 503; see the server's log"),
        (401, '{"detail": "Sign in"}', "something other than MLflow"),
        (200, "<html>Sign in</html>", "something other than MLflow"),
    ],
)
def test_a_servers_refusals(status, body, advice, refusal):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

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
