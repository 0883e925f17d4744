"""What the benchmarks take from the project, and how they start a contestant."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from textmill.errors import UserError
from textmill.runtime.codecs.codec import Codec, load_codec
from textmill.runtime.codecs.ragged import Examples
from textmill.sources.rows import read_column
from textmill.workspace.layout import source_dir, tensors_dir, vocab_dir

ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_TOP_PAD_": str(64 << 20)}
"""For a peer, what `keep_freed_memory` does for us."""


def reproduce(stage: str, output: Path) -> None:
    """Run a stage if its output is not there."""
    if not output.exists():
        run([sys.executable, "-m", "dvc", "repro", stage])


def pairs(source: str, split: str) -> tuple[list[str], list[str]]:
    reproduce(f"fetch@{source}", source_dir(source))
    file = source_dir(source) / f"{split}.parquet"
    return list(read_column(file, "input")), list(read_column(file, "target"))


def tensors(dataset: str) -> tuple[Codec, Examples]:
    """The codec and the training split."""
    reproduce(f"numericalize@{dataset}", tensors_dir(dataset, "train"))
    return load_codec(vocab_dir(dataset)), Examples.load(tensors_dir(dataset, "train"))


def environment(extra: dict[str, str]) -> dict[str, str]:
    """With this interpreter's commands first on the path."""
    inherited = {name: value for name, value in os.environ.items() if name != "CT2_FORCE_CPU_ISA"}  # textmill sets it.
    return inherited | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])} | extra


def run(
    command: Sequence[str | Path], env: dict[str, str] | None = None, cwd: Path | None = None, harmless: str = ""
) -> str:
    """Everything that the command printed. A failure that prints `harmless` is passed over."""
    done = subprocess.run(
        command, env=environment(env or {}), cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode and not (harmless and harmless in done.stdout):
        raise UserError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-3000:]}")
    return done.stdout
