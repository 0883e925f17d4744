"""A model's optimizers as one object."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from textmill.models.base.hardware import Hardware
from textmill.tasks.settings import TrainConfig
from textmill.training.muon import Muon


class Optimizers:
    """Muon takes only `hidden` matrices and leaves the rest to AdamW. Vectors never decay."""

    def __init__(self, model: nn.Module, hidden: Sequence[Tensor], config: TrainConfig, hardware: Hardware) -> None:
        self._clip = config.clip
        self.parameters: list[Tensor] = [parameter for parameter in model.parameters() if parameter.requires_grad]
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in hidden if config.optimizer == "muon" else ():
            by_shape.setdefault(matrix.shape, []).append(matrix)
        taken = {id(matrix) for matrices in by_shape.values() for matrix in matrices}
        rest = [parameter for parameter in self.parameters if id(parameter) not in taken]
        largest_first = sorted(by_shape.values(), key=lambda matrices: -sum(map(torch.numel, matrices)))
        self._parts: list[Muon | _Elementwise] = [
            *(Muon(matrices, config.weight_decay, hardware.dtype) for matrices in largest_first),
            _Elementwise([parameter for parameter in rest if parameter.ndim > 1], config.weight_decay, config),
            _Elementwise([parameter for parameter in rest if parameter.ndim <= 1], 0.0, config),
        ]

    def clip(self) -> None:
        if self._clip:
            nn.utils.clip_grad_norm_(self.parameters, self._clip)

    def step(self, rate: float | Tensor, each: Callable[..., Iterable[None]] = map) -> None:
        """Update, and drop the gradients. The parts share no weight, so `each` may run them at once."""
        list(each(lambda part: part.step(rate), self._parts))
        for parameter in self.parameters:
            parameter.grad = None

    def state(self) -> dict[str, Tensor]:
        """The live tensors, which all start at zero."""
        return {str(index): tensor for index, tensor in enumerate(t for part in self._parts for t in part.state)}

    def restore(self, state: dict[str, Tensor]) -> None:
        """In place, since a CUDA graph holds the addresses."""
        for name, tensor in self.state().items():
            tensor.copy_(state[name])


class _Elementwise:
    """torch's optimizers as functions. Their classes import torch's compiler, which takes as long as torch itself."""

    def __init__(self, parameters: list[Tensor], decay: float, config: TrainConfig) -> None:
        self._decay, self._config = decay, config
        moments = 1 if config.optimizer in ("sgd", "adagrad") else 2
        self._rows = [(p, p.new_zeros(()), *(torch.zeros_like(p) for _ in range(moments))) for p in parameters]
        """Each parameter, its count of steps and its running sums."""
        self.state = [tensor for row in self._rows for tensor in row[1:]]

    @torch.no_grad()
    def step(self, rate: Any) -> None:
        if not (rows := [row for row in self._rows if row[0].grad is not None]):
            return
        parameters, steps, *sums = map(list, zip(*rows, strict=True))
        gradients, name = [parameter.grad for parameter in parameters], self._config.optimizer
        shared: dict[str, Any] = {"lr": rate, "weight_decay": self._decay, "maximize": False}
        if name == "sgd":
            sgd(parameters, gradients, sums[0], momentum=0.9, dampening=0, nesterov=False, **shared)
        elif name == "adagrad":
            adagrad(parameters, gradients, sums[0], steps, foreach=False, lr_decay=0, eps=1e-10, **shared)
        else:
            shared |= {"beta1": 0.9, "beta2": self._config.beta2, "eps": 1e-8, "decoupled_weight_decay": name != "adam"}
            adam(parameters, gradients, sums[0], sums[1], [], steps, fused=True, amsgrad=False, **shared)
