"""Training on a GPU with the whole step, optimizer included, replayed as a CUDA graph.

A small model's step is mostly the launching of kernels, which a graph does at once. A graph needs fixed shapes, so
batches are padded up to certain widths, and filled up with a blank row that has no target and so no loss.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from textmill.models.base.hardware import Hardware
from textmill.models.base.translator import Translator
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS
from textmill.tasks.settings import TranslatorTraining
from textmill.training.capturing import Recorder
from textmill.training.optimizers import Optimizers
from textmill.training.rehearsing import rehearsing

_NARROWEST = 8
_WIDTH_BITS = 4
"""A width keeps this many leading binary digits, so padding adds at most an eighth, and the graphs stay few."""


class GraphStepper:
    """Off a GPU it runs the same fixed-shape step with no graph, which is how most tests reach it."""

    def __init__(self, model: Translator, train: Examples, config: TranslatorTraining, hardware: Hardware) -> None:
        self._model, self._config, self._hardware = model, config, hardware
        self._optimizers = Optimizers(model, model.hidden_matrices(), config, hardware)
        self._rate = torch.tensor(config.lr, device=hardware.device)
        self._source, self._target = (_DeviceRows(ids, hardware.device) for ids in (train.inputs, train.targets))
        self._units = train.targets.lengths + 1
        self._widths = np.maximum(train.inputs.lengths + 1, self._units)
        self._blank = len(train)
        # Every epoch's batches have the same shapes, so any one of them tells how many rows each width needs.
        sizes: dict[int, int] = {}
        for rows in model.batches(train, config, np.random.default_rng(0)):
            sizes[self._width(rows)] = max(len(rows), sizes.get(self._width(rows), 0))
        self._rows = {width: torch.arange(size, device=hardware.device) for width, size in sizes.items()}
        """Where the graph of each width reads its batch's row numbers."""
        self._replays = self._record_all() if hardware.device.type == "cuda" else {}

    def step(self, rows: np.ndarray, rate: float, progress: float, replay: bool = True) -> tuple[Tensor, int]:
        """Without `replay`, or with a batch that fits no graph, the same kernels are launched one by one."""
        width, units = self._width(rows), int(self._units[rows].sum())
        self._rate.fill_(rate)
        if (place := self._rows.get(width)) is None or len(rows) > len(place):
            return self._update(torch.tensor(rows, device=self._hardware.device), width), units
        filled = torch.from_numpy(np.pad(rows, (0, len(place) - len(rows)), constant_values=self._blank))
        place.copy_(filled.pin_memory() if place.is_cuda else filled, non_blocking=True)
        return self._replays[width]().clone() if replay and self._replays else self._update(place, width), units

    def state(self) -> dict[str, Tensor]:
        return self._optimizers.state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self._optimizers.restore(state)

    def _width(self, rows: np.ndarray) -> int:
        """It rests on the longer side alone, by which batches are sorted."""
        needed = max(_NARROWEST, int(self._widths[rows].max()))
        grain = 1 << (needed.bit_length() - _WIDTH_BITS)
        return needed + -needed % grain

    def _record_all(self) -> dict[int, Callable[[], Tensor]]:
        """The largest comes first, so that the others fit in its memory."""
        recorder, widths = Recorder(), sorted(self._rows, key=lambda width: -width * len(self._rows[width]))
        with rehearsing(self._model.train(), self):
            return {width: recorder.record(partial(self._update, self._rows[width], width)) for width in widths}

    def _update(self, rows: Tensor, width: int) -> Tensor:
        config, sos = self._config, self._model.source_has_sos
        source = self._source.padded(rows, width + sos, sos)
        target = self._target.padded(rows, width, False).masked_fill((rows == self._blank)[:, None], PAD)
        with self._hardware.autocast():
            loss = self._model.padded_loss(source, target, 1.0, config.label_smoothing, config.rdrop)
        (loss / (target != PAD).sum()).backward()
        self._optimizers.clip()
        self._optimizers.step(self._rate)
        return loss.detach()


class _DeviceRows:
    """One side of the data on the device, with an empty row at the end."""

    def __init__(self, ids: Ragged, device: torch.device) -> None:
        self._values = torch.tensor(np.append(ids.values, np.int32(PAD)), device=device)
        self._starts = torch.tensor(ids.offsets, device=device)
        self._lengths = torch.tensor(np.append(ids.lengths, 0), device=device)

    def padded(self, rows: Tensor, width: int, sos: bool) -> Tensor:
        columns = torch.arange(width, device=rows.device) - int(sos)
        lengths = self._lengths[rows][:, None]
        ids = self._values[(self._starts[rows][:, None] + columns).clamp(0, len(self._values) - 1)].long()
        return (
            ids.masked_fill(columns > lengths, PAD).masked_fill(columns == lengths, EOS).masked_fill(columns < 0, SOS)
        )
