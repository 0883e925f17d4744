"""What the scripts in a project's `stages/` call. Each imports its work late, so that no stage waits for another's."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from textmill.errors import exit_on_user_error
from textmill.pipeline.fingerprints import refuse_other_code
from textmill.workspace.params import read_entry
from textmill.workspace.pin import refuse_other_textmill
from textmill.workspace.startup import prepare_process


def check() -> None:
    with _starting():
        from textmill.pipeline.check import run_check

        run_check()


def fetch() -> None:
    with _running("fetch") as source:
        from textmill.pipeline.fetch import run_fetch

        run_fetch(source)


def tokenize() -> None:
    with _running("tokenize") as dataset:
        from textmill.pipeline.tokenize import run_tokenize

        run_tokenize(dataset)


def vocab() -> None:
    with _running("vocab") as dataset:
        from textmill.pipeline.vocab import run_vocab

        run_vocab(dataset)


def numericalize() -> None:
    with _running("numericalize") as dataset:
        from textmill.pipeline.numericalize import run_numericalize

        run_numericalize(dataset)


def train() -> None:
    from textmill.tracking.recorder import Recorder

    with exit_on_user_error(), closing(Recorder()) as recorder, _running("train") as run:
        from textmill.pipeline.train import run_train

        run_train(run, recorder)


def evaluate() -> None:
    from textmill.tracking.recorder import Recorder

    with exit_on_user_error(), closing(Recorder()) as recorder, _running("evaluate") as run:
        from textmill.pipeline.evaluate import run_evaluate

        recorder.evaluated(run, run_evaluate(run))


@contextmanager
def _starting() -> Iterator[None]:
    prepare_process()
    with exit_on_user_error():
        refuse_other_textmill()
        yield


@contextmanager
def _running(stage: str) -> Iterator[str]:
    """Yields the name of the entry that DVC asked for."""
    with _starting():
        name = sys.argv[1]
        refuse_other_code(stage, {name: read_entry("runs", name)["model"]["kind"]} if stage == "train" else {})
        yield name
