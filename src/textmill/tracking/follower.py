"""The process that syncs a stage's journal, while the stage works and when it has ended.

So neither MLflow's imports nor a slow server hold a stage up, and someone is left to say that it was killed.
Standard input brings the journal's key, and closes when the stage ends. Standard output returns the warnings.
"""

import gc
import os
import sys
import time
from contextlib import suppress
from importlib import import_module

from textmill.errors import UserError
from textmill.tracking.companion import Listener
from textmill.tracking.failures import explaining_failure
from textmill.tracking.journal import journal_path, note, read_journal
from textmill.tracking.runs import sync_training
from textmill.tracking.store import Store

_LOOK_SECONDS, _BEAT_SECONDS = 2, 30


def follow(stage: str) -> list[str]:
    """`stage` names the stage's process. Returns what the last sync left out, and why."""
    store, synced, heard = None, None, Listener()
    with suppress(Exception):  # The last sync explains it, unless the store has come back by then.
        store = Store()
        if not heard.spoke.is_set():  # There is time to load what registering a model needs.
            import_module("textmill.tracking.sync")
            import_module("mlflow.pyfunc")
    heard.spoke.wait()
    if not (key := heard.line):
        return []
    while not heard.ended.wait(_LOOK_SECONDS):
        gc.enable()
        with suppress(Exception):
            if (moment := (journal_path(key).stat().st_size, time.time() // _BEAT_SECONDS)) != synced:
                _sync(store := store or Store(), key)
                synced = moment
    journal = read_journal(key)
    if journal.state.get("status") == "RUNNING" and journal.owners[-1] == stage:
        note(key, state={"status": "KILLED"})
    try:
        with explaining_failure():
            return _sync(store or Store(), key)
    except UserError as error:
        return [str(error)]


def _sync(store: Store, key: str) -> list[str]:
    """After evaluate, the whole sync of its run. Until then there is only its first step to take."""
    with store.lock:
        journal = read_journal(key)
        if run := journal.state.get("evaluated"):
            from textmill.tracking.sync import sync

            return [line for _, _, notes in sync([run], store) for line in notes]
        sync_training(store, journal)
        return []


if __name__ == "__main__":
    gc.disable()  # Collecting would take a third of the time of MLflow's imports, and of a brief stage's sync.
    print(*follow(sys.argv[1]), sep="\n", end="", flush=True)
    os._exit(0)  # The stage waits for this process, and unloading MLflow is slow.
