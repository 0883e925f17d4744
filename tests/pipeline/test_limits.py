"""Input past a limit is refused by a process that has little memory and time."""

import gzip
import resource

import pytest

from tests.pipeline.project import Project

MEGABYTE = b"x" * (1 << 20)
FILES = {
    "an endless line": lambda: gzip.compress(b"a,b\n") + gzip.compress(MEGABYTE) * 8000,
    "an endless cell": lambda: gzip.compress(b'a,b\n"') + gzip.compress(MEGABYTE[:999].join([b"\n"] * 1000)) * 8000,
    "endless classes": lambda: gzip.compress(b"a,b\n" + b"".join(b"text,%d\n" % n for n in range(50_000))),
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


@pytest.mark.parametrize("fault", FILES)
def test_fetch_refuses(fault, tmp_path):
    project = Project.create(tmp_path / "project")
    (project.root / "data/notes/big.csv.gz").write_bytes(FILES[fault]())
    with project.params() as params:
        params["sources"]["notes"]["train"] = "big.csv.gz"
    project.run("python", "-m", "stages.check")
    assert "limit" in project.run("python", "-m", "stages.fetch", "notes", preexec_fn=capped, fails=True)


def test_predict_refuses(project):
    (project.root / "big.txt.gz").write_bytes(FILES["an endless line"]())
    assert "limit" in project.run("textmill", "predict", "gru", "big.txt.gz", preexec_fn=capped, fails=True)
