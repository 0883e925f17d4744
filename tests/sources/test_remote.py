import gzip
import hashlib
import socket
from unittest.mock import Mock

import pytest

from textmill.errors import UserError

BODY = b"text,label\n" + b"".join(b"text %d,%d\n" % (n, n % 2) for n in range(40))
PACKED = gzip.compress(BODY)
WHOLE, CUT = (200, BODY, {}), (200, BODY[:50], {"Content-Length": len(BODY)})
PAGE = "/rows.csv?raw=1"


def entry_for(url, content=BODY):
    return {"train": {"url": url, "sha256": hashlib.sha256(content).hexdigest()}, "text": "text", "label": "label"}


@pytest.fixture
def entry(server):
    return entry_for(server.url + PAGE)


def test_a_download_a_mirror_and_a_local_copy_give_the_same(tmp_path, monkeypatch, server, entry, run_fetch):
    server.pages[PAGE] = [WHOLE]
    downloaded = run_fetch(**entry)
    assert set(downloaded.files) == {"train.parquet", "valid.parquet", "test.parquet", "schema.json", "summary.json"}
    monkeypatch.setenv("TEXTMILL_MIRROR", str(tmp_path / "mirror"))
    with pytest.raises(UserError, match="the mirror has no"):
        run_fetch(**entry)
    (tmp_path / "mirror/s").mkdir(parents=True)
    (tmp_path / "mirror/s/rows.csv").write_bytes(BODY)
    assert run_fetch(**entry).files == downloaded.files
    (tmp_path / "mirror/s/rows.csv").write_bytes(BODY + b"more,1\n")
    with pytest.raises(UserError, match="holds other bytes"):
        run_fetch(**entry)
    (tmp_path / "rows.csv").write_bytes(BODY)
    assert run_fetch(**entry).files == downloaded.files


def test_a_passing_failure_is_tried_again(server, entry, run_fetch):
    server.pages[PAGE] = [(503, b"", {}), (429, b"", {"Retry-After": 30}), CUT, WHOLE]
    assert sum(facts["rows"] for facts in run_fetch(**entry).splits.values()) == 40
    assert server.pauses == [1, 30, 4]


@pytest.mark.parametrize(
    ("reply", "message", "pauses"),
    [
        (CUT, "cut off", 3),
        ((503, b"", {}), "503 Service Unavailable. Try again later", 3),
        ((429, b"", {"Retry-After": 3600}), "a pause of 3,600 s", 0),
        ((404, b"", {}), "404 Not Found. Correct its address", 0),
        ((403, b"", {}), "403 Forbidden", 0),
        ((302, b"", {"Location": PAGE}), "redirects in a circle", 0),
        ((200, BODY[:50], {}), "checksum", 0),
        ((200, b"\n<!DOCTYPE html><title>Sign in", {}), "a web page, not the file", 0),
        (None, "connection was refused", 0),
    ],
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(tmp_path, server, run_fetch, reply, message, pauses):
    server.pages[PAGE] = [reply]
    if not reply:
        server.stop()
    with pytest.raises(UserError, match=message) as caught:
        run_fetch(**entry_for(server.url.replace("://", "://me:secret@") + PAGE))
    assert "secret" not in str(caught.value) and len(server.pauses) == pauses
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("error", "message"),
    [(socket.gaierror(-2, "unknown"), "name was not found"), (OSError(101, "Network is unreachable"), "unreachable")],
)
def test_a_missing_network_is_named(monkeypatch, server, entry, run_fetch, error, message):
    monkeypatch.setattr(socket, "getaddrinfo", Mock(side_effect=error))
    with pytest.raises(UserError, match=f"{message}.*your network"):
        run_fetch(**entry)


def test_a_silent_host_is_not_waited_for_again(monkeypatch, server, run_fetch):
    monkeypatch.setattr("textmill.sources.download.TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UserError, match="silent"):
        run_fetch(**entry_for(f"http://127.0.0.1:{silent.getsockname()[1]}/rows.csv"))
    assert not server.pauses


@pytest.mark.parametrize(
    ("path", "asked", "content", "sent", "headers"),
    [
        ("/a.csv", "/a.csv", BODY, PACKED, {"Content-Encoding": "gzip"}),
        ("/a.csv.gz", "/a.csv.gz", PACKED, PACKED, {"Content-Encoding": "gzip"}),
        ("/a.csv.gz", "/a.csv.gz", PACKED, gzip.compress(PACKED), {"Content-Encoding": "gzip"}),
        ("/données 1.csv", "/donn%C3%A9es%201.csv", BODY, BODY, {}),
        ("/donn%C3%A9es.csv", "/donn%C3%A9es.csv", BODY, BODY, {}),
    ],
    ids=range(5),
)
def test_the_checksum_is_the_files_however_it_travels(server, run_fetch, path, asked, content, sent, headers):
    server.pages[asked] = [(200, sent, headers)]
    assert sum(facts["rows"] for facts in run_fetch(**entry_for(server.url + path, content)).splits.values()) == 40
