"""A model's optimizers as one object, and the schedule of their rate."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from textmill.training.hardware import Hardware
from textmill.training.muon import Muon
from textmill.training.settings import TrainConfig

_FINAL_RATE = 0.02


def learning_rate(config: TrainConfig, step: int, steps: int) -> float:
    """A linear warm-up, then the schedule's fall to 2% at the last step."""
    warmup = int(config.warmup * steps)
    if step < warmup:
        return config.lr * (step + 1) / warmup
    done = (step - warmup) / max(steps - 1 - warmup, 1)
    left = {"linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2, "constant": 1.0}[config.schedule]
    return config.lr * (_FINAL_RATE + (1 - _FINAL_RATE) * left)


class Optimizers:
    """Muon takes only `hidden` matrices and leaves the rest to AdamW. Vectors never decay."""

    def __init__(
        self, model: nn.Module, hidden: Sequence[Tensor], config: TrainConfig, hardware: Hardware, graphs: bool = False
    ) -> None:
        self._clip = config.clip
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        rate: Any = torch.tensor(config.lr, device=hardware.device) if graphs else config.lr
        self._parts: list[torch.optim.Optimizer] = []
        rest = self.parameters
        if config.optimizer == "muon":
            self._parts.append(Muon(hidden, rate, config.weight_decay, hardware.dtype))
            rest = [parameter for parameter in rest if all(parameter is not matrix for matrix in hidden)]
        groups = [
            {"params": [p for p in rest if p.ndim > 1], "weight_decay": config.weight_decay},
            {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
        ]
        if config.optimizer == "sgd":
            self._parts.append(torch.optim.SGD(groups, rate, momentum=0.9))
        elif config.optimizer == "adagrad":
            self._parts.append(torch.optim.Adagrad(groups, rate))
        else:
            adam = torch.optim.Adam if config.optimizer == "adam" else torch.optim.AdamW
            capturable = graphs and hardware.device.type == "cuda"
            self._parts.append(adam(groups, rate, (0.9, config.beta2), fused=True, capturable=capturable))

    def set_rate(self, rate: float) -> None:
        for part in self._parts:
            for group in part.param_groups:
                if isinstance(group["lr"], Tensor):
                    group["lr"].fill_(rate)
                else:
                    group["lr"] = rate

    def step(self) -> None:
        """Clip, update, and drop the gradients."""
        if self._clip:
            nn.utils.clip_grad_norm_(self.parameters, self._clip, foreach=True)
        for part in self._parts:
            part.step()
        for parameter in self.parameters:
            parameter.grad = None

    def state(self) -> dict[str, Tensor]:
        """The live tensors of every optimizer's state."""
        return {
            f"{number}.{index}.{name}": value
            for number, part in enumerate(self._parts)
            for index, entry in part.state_dict()["state"].items()
            for name, value in entry.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        entries: list[dict[int, dict[str, Tensor]]] = [{} for _ in self._parts]
        for key, value in state.items():
            number, index, name = key.split(".")
            entries[int(number)].setdefault(int(index), {})[name] = value
        for part, entry in zip(self._parts, entries, strict=True):
            part.load_state_dict({"state": entry, "param_groups": part.state_dict()["param_groups"]})
