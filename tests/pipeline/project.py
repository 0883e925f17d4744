"""A real project, driven through DVC's command line."""

import csv
import hashlib
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML

from tests.evaluation.projects import labelled
from tests.toys import GRU, number_pairs
from textmill.project.create import create_project

ENV = {
    name: value for name, value in os.environ.items() if name not in ("MLFLOW_TRACKING_URI", "PYTHONDONTWRITEBYTECODE")
}
ENV |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONUNBUFFERED": "1"}


def files_source(name, **columns):
    return {"kind": "files", "folder": f"data/{name}", **{s: f"{s}.csv" for s in ("train", "valid", "test")}, **columns}


def run_entry(dataset, model, **evaluate):
    train = {"lr": 0.01, "epochs": 2, "seed": 1, "batch_size": 16}
    return {"dataset": dataset, "model": model, "train": train, "evaluate": evaluate}


class Project:
    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root):
        create_project(root)
        project = cls(root)
        for seed, (split, rows) in enumerate([("train", 161), ("valid", 20), ("test", 20)]):
            project.write_rows("pairs", split, zip(*number_pairs(rows, seed), strict=True))
            project.write_rows("notes", split, labelled(["yes", "no"], rows, seed))
        with project.params() as params:
            params["sources"] = {
                "pairs": files_source("pairs", **{"from": "a", "to": "b"}),
                "notes": files_source("notes", text="a", label="b"),
            }
            params["datasets"] = {
                "pieces": {"source": "pairs", "tokenize": {"kind": "subwords"}, "vocab": {}},
                "letters": {"source": "notes", "tokenize": {"kind": "characters"}, "vocab": {}},
            }
            params["runs"] = {
                "gru": run_entry("pieces", GRU | {"dropout": 0.1}, beam_size=2),
                "mlp": run_entry("letters", {"kind": "char-mlp"}),
            }
        return project

    def write_rows(self, source, split, rows):
        (self.root / "data" / source).mkdir(exist_ok=True)
        with (self.root / "data" / source / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("a", "b"), *rows])

    @contextmanager
    def params(self):
        params = YAML(typ="safe").load(self.root / "params.yaml")
        yield params
        YAML().dump(json.loads(json.dumps(params)), self.root / "params.yaml")

    def start(self, *command, env=None, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
        return subprocess.Popen(command, cwd=self.root, env=ENV | (env or {}), **pipes, **options)

    def run(self, *command, fails=False, **options):
        process = self.start(*command, **options)
        output = process.communicate()[0]
        assert (process.returncode != 0) == fails and "Traceback" not in output, output
        return output

    def repro(self, *targets):
        """The stages that ran, after the check."""
        return set(re.findall(r"Running stage '(.*)'", self.run("dvc", "repro", *targets))) - {"check"}

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "A change")

    def predict(self, run, *lines):
        (self.root.parent / "lines.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return self.run("textmill", "predict", run, str(self.root.parent / "lines.txt")).splitlines()

    def digests(self, *folders):
        files = [path for folder in folders for path in (self.root / folder).rglob("*") if path.is_file()]
        assert files
        return {str(path.relative_to(self.root)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
