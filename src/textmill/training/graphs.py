"""Training on a GPU with the whole step, optimizer included, replayed as a CUDA graph.

A small model's step is mostly the launching of kernels, which a graph does at once. A graph needs fixed shapes, so
batches are padded up to a few widths, and filled up with a blank row that has no target and so no loss.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from textmill.models.base.hardware import Hardware
from textmill.models.base.translator import Translator
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS
from textmill.tasks.settings import TranslatorTraining
from textmill.training.optimizers import Optimizers


@dataclass(frozen=True)
class _Bucket:
    rows: Tensor
    """Where the graph reads its batch's row numbers."""
    replay: Callable[[], Tensor]


class GraphStepper:
    """Off a GPU it runs the same fixed-shape step with no graph, which is how the tests reach it."""

    def __init__(self, model: Translator, train: Examples, config: TranslatorTraining, hardware: Hardware) -> None:
        self._model, self._config, self._hardware = model, config, hardware
        self._optimizers = Optimizers(model, model.hidden_matrices(), config, hardware)
        self._rate = torch.tensor(config.lr, device=hardware.device)
        self._source, self._target = (_DeviceRows(ids, hardware.device) for ids in (train.inputs, train.targets))
        self._units = train.targets.lengths + 1
        self._widths = np.maximum(train.inputs.lengths + 1, self._units)
        self._blank = len(train)
        self._pool = torch.cuda.graph_pool_handle() if hardware.device.type == "cuda" else None
        # Every epoch's batches have the same shapes, so any one of them tells how many rows each width needs.
        sizes: dict[int, int] = {}
        for rows in model.batches(train, config, np.random.default_rng(0)):
            sizes[self._width(rows)] = max(len(rows), sizes.get(self._width(rows), 0))
        self._buckets = self._capture_all(sizes)

    def step(self, rows: np.ndarray, rate: float, progress: float) -> tuple[Tensor, int]:
        bucket = self._buckets[self._width(rows)]
        filled = torch.from_numpy(np.pad(rows, (0, len(bucket.rows) - len(rows)), constant_values=self._blank))
        bucket.rows.copy_(filled.pin_memory() if self._pool else filled, non_blocking=True)
        self._rate.fill_(rate)
        return bucket.replay().clone(), int(self._units[rows].sum())

    def state(self) -> dict[str, Tensor]:
        return self._optimizers.state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self._optimizers.restore(state)

    def _width(self, rows: np.ndarray) -> int:
        """The next of 8, 12, 16, 24, 32, 48... It rests on the longer side alone, by which batches are sorted."""
        needed = max(8, int(self._widths[rows].max()))
        power = 1 << (needed - 1).bit_length()
        return power * 3 // 4 if needed <= power * 3 // 4 else power

    def _capture_all(self, sizes: dict[int, int]) -> dict[int, _Bucket]:
        """Capturing needs real steps first. Their marks on the weights, optimizer and random state are undone."""
        device = self._hardware.device
        weights = {name: tensor.clone() for name, tensor in self._model.state_dict().items()}
        self._model.train()
        with torch.random.fork_rng([device] if self._pool else []):
            buckets = {width: self._capture(width, sizes[width]) for width in sorted(sizes, reverse=True)}
        self._model.load_state_dict(weights)
        for tensor in self._optimizers.state().values():
            tensor.zero_()
        return buckets

    def _capture(self, width: int, size: int) -> _Bucket:
        rows = torch.zeros(size, dtype=torch.long, device=self._hardware.device)
        if self._pool is None:
            self._update(rows, width)
            return _Bucket(rows, lambda: self._update(rows, width))
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(2):
                self._update(rows, width)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool, capture_error_mode="thread_local"):
            loss = self._update(rows, width)

        def replay() -> Tensor:
            graph.replay()
            return loss

        return _Bucket(rows, replay)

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
