"""As much of the Hugging Face hub as `datasets` needs to read the set `o/s`, on loopback."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def commit_of(revision):
    return hashlib.sha1(revision.encode()).hexdigest()


@contextmanager
def serving_hub(revisions, failures=0):
    """`revisions` maps a branch or tag to its files. Yields a client's environment, and its requests to other hosts.

    The server is also the client's proxy, so that those requests go no further. It is out of order for the first
    `failures` requests.
    """
    commits = {commit_of(name): files for name, files in revisions.items()}
    elsewhere, failing = [], iter(range(1, failures + 1))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/"):
                elsewhere.append(self.path)
            if next(failing, False):
                return self.reply(503, "", {})
            asked = re.match(r"(?:/api)?/datasets/o/s/(resolve|revision|tree)/([^/?]+)/?([^?]*)", self.path)
            what, revision, name = asked.groups() if asked else ("revision", "main", "")
            commit = revision if revision in commits else commit_of(revision)
            if commit not in commits:
                return self.reply(404, "", {"X-Error-Code": "RevisionNotFound"})
            files = commits[commit]
            if what == "revision":
                return self.reply(200, json.dumps({"id": "o/s", "sha": commit}), {})
            if what == "tree" and not name:
                listed = [{"type": "file", "path": path, "size": len(files[path]), "oid": commit} for path in files]
                return self.reply(200, json.dumps(listed), {})
            if name not in files:
                return self.reply(404, "", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
            self.reply(200, files[name], {"X-Repo-Commit": commit, "ETag": commit_of(files[name])})

        do_HEAD = do_CONNECT = do_GET

        def reply(self, status, body, headers):
            self.send_response(status)
            for header in {"Content-Length": str(len(body)), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode() if self.command == "GET" else b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}"
        try:
            yield {"HF_ENDPOINT": url, "http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1"}, elsewhere
        finally:
            httpd.shutdown()
