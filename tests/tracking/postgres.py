"""A real PostgreSQL, in a temporary folder and on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from glob import glob
from itertools import count
from pathlib import Path

import pytest

from tests.tracking.servers import free_port

PASSWORD = "s3cr3t-word"
_NUMBERS = count()


@dataclass
class Postgres:
    port: int
    programs: Path

    def uri(self, database, password=PASSWORD, port=None):
        return f"postgresql+psycopg2://me:{password}@127.0.0.1:{port or self.port}/{database}"

    def new_database(self):
        import psycopg2

        name = f"store{next(_NUMBERS)}"
        with closing(psycopg2.connect(self._plain("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return name

    def dump(self, database):
        return subprocess.check_output([self.programs / "pg_dump", self._plain(database)], encoding="utf-8")

    def _plain(self, database):
        return self.uri(database).replace("+psycopg2", "")


def _programs():
    """Debian and Ubuntu keep the server's off the `PATH`."""
    found = shutil.which("initdb", path=os.pathsep.join([*glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]]))
    if not found:
        stop = pytest.fail if os.environ.get("TEXTMILL_NEED_POSTGRES") else pytest.skip
        stop("PostgreSQL is not installed: no initdb on the PATH or in /usr/lib/postgresql")
    return Path(found).resolve().parent


@contextmanager
def running_postgres():
    programs, port = _programs(), free_port()
    user = "nobody" if os.getuid() == 0 else None  # It refuses to run as root, whose TMPDIR may be closed to others.
    with tempfile.TemporaryDirectory(dir="/tmp" if user else None) as folder:
        password, log = Path(folder, "password"), Path(folder, "log")
        password.write_text(PASSWORD)
        for path in (folder, password) if user else ():
            shutil.chown(path, user)

        def run(program, *arguments):
            command, env = [programs / program, *arguments, "-D", "data"], {"LC_ALL": "C", "PATH": os.defpath}
            done = subprocess.run(command, cwd=folder, user=user, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")

        run("initdb", "--no-sync", "-E", "UTF8", "-U", "me", "--pwfile", "password", "-A", "scram-sha-256")
        run("pg_ctl", "start", "-t", "300", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield Postgres(port, programs)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
