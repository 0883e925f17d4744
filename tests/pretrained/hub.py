"""As much of the Hugging Face hub as finding and downloading a model needs, on loopback."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

_ROUTE = re.compile(r"/(?:api/models/)?([^/]+/[^/]+)(?:/(revision|resolve|commits|discussions)(?:/([^/]+))?)?/?(.*)")


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def commit_of(files):
    return hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()


class Hub:
    def __init__(self):
        self.models = {}
        """For each name, the files of each branch or pull request."""
        self.gated, self.authors, self.downloaded, self.status = set(), {}, [], None

    def answer(self, method, path):
        name, what, revision, file = _ROUTE.fullmatch(urlsplit(path).path).groups()
        if self.status:
            return self.status, b"", {}
        if name not in self.models:
            return 404, b"", {"X-Error-Code": "RepoNotFound"}
        branches = self.models[name]
        if what == "discussions":
            requests = [_pull_request(number, author) for number, author in self.authors.items()]
            return 200, {"count": len(requests), "start": 0, "discussions": requests}, {}
        files = (branches | {commit_of(files): files for files in branches.values()}).get(unquote(revision or "main"))
        if files is None:
            return 404, b"", {"X-Error-Code": "RevisionNotFound"}
        if what == "commits":
            return 200, [_commit(one) for one in (files, branches["main"])], {}
        if what != "resolve":
            siblings = [{"rfilename": file, "size": len(content)} for file, content in files.items()]
            return 200, {"id": name, "sha": commit_of(files), "siblings": siblings}, {}
        if name in self.gated:
            return 401, b"", {"X-Error-Code": "GatedRepo"}
        self.downloaded += [file] * (method == "GET")
        return 200, files[file], {"X-Repo-Commit": commit_of(files), "ETag": hashlib.sha1(files[file]).hexdigest()}


def _pull_request(number, author):
    about = {"title": "", "status": "open", "createdAt": "2024-01-01T00:00:00.000Z", "isPullRequest": True}
    return about | {"num": number, "author": {"name": author}, "repo": {"name": "o/m", "type": "model"}}


def _commit(files):
    return {"id": commit_of(files), "authors": [], "date": "2024-01-01T00:00:00.000Z", "title": "", "message": ""}


@contextmanager
def serving_models(monkeypatch, cache):
    """Points this process's client at it."""
    hub = Hub()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, headers = hub.answer(self.command, self.path)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for header in {"Content-Length": str(len(body)), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

        def unplug():
            httpd.shutdown()
            httpd.server_close()

        hub.unplug = unplug
        try:
            yield hub
        finally:
            httpd.shutdown()
