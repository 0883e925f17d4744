"""Running the commands of a page of the manual in one shell, as a reader would.

An `sh` or a `python` block is run whole. In a `console` block a line that starts with `$ ` is run, and the lines below
it must be among what it prints, in that order. There, a number stands for any number, and `...` for any text. Any other
block is only shown, and so is one with a second word after its language, such as `sh not-run`.
"""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.pipeline.project import ENV

DOCS = Path(__file__).parents[2] / "docs"
_NEXT = "=== the next command ==="
_READER = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "test"), ("EMAIL", "test@example.org"))
} | {"no_proxy": "127.0.0.1"}


class Step(NamedTuple):
    command: str
    shown: Sequence[str] = ()


def read_page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def steps_of(page):
    steps = []
    for block in MarkdownIt().parse(page):
        if block.info == "sh":
            steps.append(Step(block.content))
        elif block.info == "python":
            steps.append(Step(f"python -c {shlex.quote(block.content)}"))
        elif block.info == "console":
            for command, *shown in map(str.splitlines, re.split(r"(?m)^\$ ", block.content)[1:]):
                steps.append(Step(command, shown))
    return steps


def unseen(shown, printed):
    """The first line that the page shows and the command did not print, if any."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown:
        parts = (re.split(r"\d(?:[\d,.]*\d)?", part) for part in " ".join(line.split()).split("..."))
        pattern = ".*".join(r"\d[\d,.]*".join(map(re.escape, part)) for part in parts)
        if line.strip() != "..." and not any(re.fullmatch(pattern, found) for found in lines):
            return line
    return None


def follow(steps, folder):
    """Run them in `folder`, and return each command with what it printed. What they leave running is stopped."""
    log = folder / "printed.log"
    script = "".join(f"echo '{_NEXT}'\n{{\n{step.command}\n}}\n[ $? = 0 ]\n" for step in steps)  # -e spares `a && b`.
    with log.open("wb") as out:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        shell = subprocess.Popen(command, cwd=folder, env=ENV | _READER, start_new_session=True, **streams)
    try:
        failed = shell.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    before, *outputs = log.read_text(encoding="utf-8").split(f"{_NEXT}\n")
    assert outputs, before
    assert not failed, f"This failed: {steps[len(outputs) - 1].command}\n{outputs[-1]}"
    for step, printed in zip(steps, outputs, strict=True):
        assert "Traceback" not in printed, printed
        assert (line := unseen(step.shown, printed)) is None, f"{step.command}\ndid not print {line!r}:\n{printed}"
    return [(step.command, printed) for step, printed in zip(steps, outputs, strict=True)]
