"""One update of the weights by a whole team, equal to one process's update on the same batch."""

from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from textmill.models.base.hardware import Hardware
from textmill.models.base.model import Model
from textmill.runtime.codecs.ragged import Examples
from textmill.tasks.settings import TrainConfig
from textmill.training.step import GradientStepper
from textmill.training.team import Team


class _Loss(nn.Module):
    """DistributedDataParallel watches `forward`."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, *arguments: Any) -> Tensor:
        return self.model.loss(*arguments)


class SharedStepper(GradientStepper):
    def __init__(self, model: Model, train: Examples, config: TrainConfig, hardware: Hardware, team: Team) -> None:
        super().__init__(model, train, config, hardware)
        self._team = team
        self._loss = DistributedDataParallel(_Loss(model), forward_sync_buffers=False)

    def _backward(self, batch: Examples, units: int, progress: float) -> Tensor:
        team, device = self._team, self._hardware.device
        rows = np.arange(team.rank, len(batch), team.size)
        # A rank left with no rows must still take part in the reduction, so it runs one row that counts for nothing.
        share, weight = (batch.take(rows), 1.0) if len(rows) else (batch.take(np.arange(1)), 0.0)
        # Each rank needs its own dropout, but the shared random state must stay the same on all, for the checkpoint.
        seed = int(torch.randint(2**31, ())) + team.rank
        with torch.random.fork_rng([device] if device.type == "cuda" else []), self._hardware.autocast():
            torch.default_generator.manual_seed(seed)
            if device.type == "cuda":
                torch.cuda.manual_seed(seed)
            loss = self._loss(share, self._config, progress) * weight
        (loss * team.size / units).backward()  # The ranks' gradients are averaged.
        total = loss.detach()
        dist.all_reduce(total)
        return total
