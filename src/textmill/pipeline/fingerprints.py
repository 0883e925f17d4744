"""The files by which DVC sees code change: one for each stage, and one for each run's model."""

from pathlib import Path

from textmill.errors import UserError
from textmill.runtime.kinds import RUNTIMES
from textmill.workspace.code import Code
from textmill.workspace.layout import CODE, FINGERPRINTS

STAGES = ("fetch", "tokenize", "vocab", "numericalize", "train", "evaluate")


def stage_code(stage: str) -> Code:
    """Tracking is no part of it, since it decides no output."""
    return Code().add_library(f"pipeline.{stage}", *(RUNTIMES.values() if stage == "evaluate" else ()))


def fingerprints(stages: tuple[str, ...], kinds: dict[str, str]) -> dict[str, bytes]:
    """By their names in `FINGERPRINTS`. `kinds` gives each run's kind."""
    listings = {f"{stage}.txt": stage_code(stage).listing() for stage in stages}
    of_kind = {kind: Code().add_kind(kind, CODE).listing() for kind in set(kinds.values())}
    listings |= {f"runs/{run}.txt": of_kind[kind] for run, kind in kinds.items()}
    return {name: listing.encode() for name, listing in listings.items()}


def refuse_other_code(stage: str, kinds: dict[str, str]) -> None:
    """Or DVC would cache one code's outputs as another's. Where there is no fingerprint, DVC is not the caller."""
    for name, listing in fingerprints((stage,), kinds).items():
        path = Path(FINGERPRINTS, name)
        if path.is_file() and path.read_bytes() != listing:
            raise UserError(f"this is not the code that {path} lists; run `dvc repro --force check`, then `dvc repro`")
