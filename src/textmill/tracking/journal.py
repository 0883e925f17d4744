"""What training and evaluation saw, kept on disk until MLflow takes it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from textmill.tracking.location import workspace

Point = tuple[str, float, int, float]
"""A figure's name, value, epoch and time."""


def journal_path(key: str) -> Path:
    """What training saw and no output may hold, such as timings. It waits here for a store that is down."""
    return workspace() / "artifacts/journals" / f"{key}.jsonl"


def note(key: str, **entry: Any) -> None:
    journal_path(key).parent.mkdir(parents=True, exist_ok=True)
    with journal_path(key).open("a", encoding="utf-8") as journal:
        journal.write(f"\n{json.dumps(entry)}\n")


def read_journal(key: str) -> tuple[dict[str, str], list[Point]]:
    tags: dict[str, str] = {}
    points: dict[tuple[str, int], Point] = {}
    with suppress(FileNotFoundError), journal_path(key).open("rb") as lines:
        for line in lines:
            with suppress(ValueError):  # A kill can tear a line.
                entry = json.loads(line)
                tags |= entry.get("tags", {})
                for name, value in entry.get("figures", {}).items():
                    points[name, entry["epoch"]] = name, value, entry["epoch"], entry["time"]
    return tags, list(points.values())
