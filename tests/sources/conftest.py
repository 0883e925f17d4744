import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import pytest

from textmill.project.new_source import plan_source, read_source
from textmill.sources.examples import read_examples
from textmill.sources.fetch import fetch, parse_source
from textmill.sources.rows import column_names, read_blocks, read_column
from textmill.workspace.layout import SPLITS


@pytest.fixture
def run_fetch(tmp_path):
    """Fetch an entry of `sources` whose folder is `tmp_path`, and return what was written."""
    numbers = count()

    def run(name="s", **entry):
        out = tmp_path / "out" / str(next(numbers))
        fetch(name, parse_source(name, {"kind": "files", "folder": str(tmp_path), **entry}), out)
        rows = {
            split: [
                row
                for block in read_blocks(out / f"{split}.parquet", ["input", "target"])
                for row in zip(block["input"], block["target"], strict=True)
            ]
            for split in SPLITS
        }
        files = {path.name: path.read_bytes() for path in out.iterdir()}
        tables = {split: out / f"{split}.parquet" for split in SPLITS}
        columns = {
            split: {name: list(read_column(table, name)) for name in column_names(table)}
            for split, table in tables.items()
        }
        return SimpleNamespace(**rows, columns=columns, files=files, splits=json.loads(files["summary.json"])["splits"])

    return run


@pytest.fixture
def read(tmp_path, run_fetch):
    """Fetch one file as every split, so that nothing is carved."""

    def run(content, file="rows.csv", **entry):
        if content is not None:
            (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
        columns = {} if {"to", "features"} & entry.keys() else {"text": "text", "label": "label"}
        return run_fetch(**{"train": file, "valid": file, "test": file, **columns, **entry})

    return run


@pytest.fixture
def add(tmp_path):
    """Read files as `textmill add` does. Gives the source's entry, its splits' summaries and all its rows."""

    def run(*files, test=None, **settings):
        splits = {"train": [str(tmp_path / file) for file in files]} | (
            {"test": [str(tmp_path / test)]} if test else {}
        )
        new = plan_source("s", splits, settings)
        source, rows = parse_source("s", new.entry), []
        summary, _ = read_source("s", source, new.paths)
        for _, table in source.read(new.paths):
            rows += [example[1:3] for example in read_examples(table, source.describe(), Counter(), False)]
        return SimpleNamespace(entry=new.entry, copies=new.copies, rows=rows, **summary["splits"])

    return run


@pytest.fixture
def server(monkeypatch):
    """A loopback server. `pages` maps a path to its replies: a status, a body and headers. The last is repeated."""
    pages, pauses = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            replies = pages.get(self.path, [(404, b"", {})])
            status, body, headers = replies.pop(0) if len(replies) > 1 else replies[0]
            self.send_response(status)
            for header in {"Content-Length": len(body), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    monkeypatch.delenv("TEXTMILL_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("textmill.sources.retrying.sleep", pauses.append)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()

        def stop():
            httpd.shutdown()
            httpd.server_close()

        yield SimpleNamespace(url=f"http://127.0.0.1:{httpd.server_port}", pages=pages, pauses=pauses, stop=stop)
        stop()
