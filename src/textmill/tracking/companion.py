"""A second process that talks to MLflow for this one. It hears through its input, and warns through its output."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from textmill.tracking.location import tracking_uri, workspace


def start_companion(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Out of reach of Ctrl-C. It runs this very textmill, on this very store."""
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    fixed = {"PYTHONPATH": paths, "DVC_ROOT": str(workspace()), "MLFLOW_TRACKING_URI": tracking_uri()}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | fixed | {"OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8:backslashreplace"},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # The same, on Windows.
    )


def tell(companion: subprocess.Popen[bytes], message: bytes) -> None:
    """One that has died is found out when it is waited for."""
    assert companion.stdin
    with suppress(OSError):
        os.write(companion.stdin.fileno(), message)


class Listener:
    """The companion's end: one line, and then the end of the input.

    A thread waits for them, since Windows cannot `select` a pipe. It reads a private copy of standard input, because
    there NumPy's import looks at the real one, and hangs while a read of it is pending.
    """

    def __init__(self) -> None:
        self.line, self.spoke, self.ended = "", threading.Event(), threading.Event()
        copy = os.dup(0)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=self._listen, args=[copy], daemon=True).start()

    def _listen(self, descriptor: int) -> None:
        with open(descriptor, "rb") as pipe:
            self.line = pipe.readline().decode().strip()
            self.spoke.set()
            pipe.read()
        self.ended.set()
