"""The state of an unfinished training, saved often enough that a killed run loses little."""

import hashlib
import json
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from textmill.files import replacing
from textmill.training.team import Team

Groups = dict[str, dict[str, Tensor]]


@dataclass
class Position:
    """Where the loop is. With the seed, it fixes the data order and the rate."""

    step: int = 0
    loss: float = 0.0
    """Summed since the epoch began, as is `units`."""
    units: int = 0
    best_epoch: int = 0
    best_merit: float | None = None
    history: list[dict[str, float]] = field(default_factory=list)


class Checkpoints:
    """One file, valid only for the `key` that it was saved under. It ends in the SHA-256 of its content."""

    def __init__(self, path: Path, key: str, seconds: float, team: Team | None = None) -> None:
        self._team = team or Team()
        self._path, self._key, self._seconds = path, key, seconds
        self._saved_at = time.monotonic()

    def due(self) -> bool:
        return self._team.rank == 0 and time.monotonic() - self._saved_at >= self._seconds

    def save(self, position: Position, groups: Groups) -> None:
        tensors = {f"{group}/{name}": t.cpu().contiguous() for group in groups for name, t in groups[group].items()}
        header = json.dumps({"key": self._key, "position": vars(position)}).encode()
        content = safetensors.torch.save(tensors | {"header": torch.frombuffer(bytearray(header), dtype=torch.uint8)})
        with replacing(self._path) as scratch, scratch.open("wb") as file:
            file.writelines([content, hashlib.sha256(content).digest()])
        self._saved_at = time.monotonic()

    def load(self) -> tuple[Position, Groups] | None:
        saved = self._team.leaders_bytes(self._path.read_bytes() if self._path.exists() else b"")
        if not saved:
            return None
        content, digest = saved[:-32], saved[-32:]
        try:
            if hashlib.sha256(content).digest() != digest:
                raise SafetensorError("its checksum is wrong")
            tensors = safetensors.torch.load(content)
        except SafetensorError as error:
            print(f"The checkpoint {self._path} is damaged ({error}); training starts afresh.", file=sys.stderr)
            return None
        header: dict[str, Any] = json.loads(tensors.pop("header").numpy().tobytes())
        if header["key"] != self._key:
            return None
        groups: Groups = {}
        for key, tensor in tensors.items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = tensor.clone()
        return Position(**header["position"]), groups

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def random_state(device: torch.device) -> dict[str, Tensor]:
    state = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        state["device"] = torch.get_device_module(device).get_rng_state()
    return state


def restore_random_state(state: dict[str, Tensor], device: torch.device) -> None:
    torch.set_rng_state(state["cpu"])
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(state["device"])
