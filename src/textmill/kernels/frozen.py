"""Running a pretrained network's frozen lower layers only once for each text of a training."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from textmill.models.base.network import layers_of
from textmill.models.base.parts import compute_dtype

_MOST_BYTES = 1 << 30
_TOLERANCE = 0.1  # Of the last states' length. Rounding to bfloat16 alone moves them by a few percent.


@contextmanager
def remembering_frozen(network: nn.Module) -> Iterator[None]:
    layers = layers_of(network)
    frozen = list(takewhile(lambda layer: not _learns(layer), layers))
    inside = {id(weight) for weight in layers.parameters()}
    if frozen and not any(weight.requires_grad and id(weight) not in inside for weight in network.parameters()):
        network.forward = _Memory(network, frozen)
    try:
        yield
    finally:
        vars(network).pop("forward", None)


def _learns(module: nn.Module) -> bool:
    return any(weight.requires_grad for weight in module.parameters())


class _Memory:
    """Stands in for the network's `forward`.

    It remembers only in passes with no gradient. Those have the same batches in a resumed training, and so the same
    rounding. If the first batch does not come out the same from memory, as with an unusual network, it gives up.
    """

    def __init__(self, network: nn.Module, frozen: list[nn.Module]) -> None:
        self._plain, self._frozen = network.forward, frozen
        self._states: dict[bytes, Tensor] = {}
        self._room = _MOST_BYTES
        self._rest: tuple[None, ...] | None = None
        """What follows the states, if a layer returns a tuple."""

    def __call__(self, **inputs: Any) -> Any:
        if inputs.keys() != {"input_ids", "attention_mask"} or self._frozen[-1].training:
            return self._plain(**inputs)
        ids, lengths = inputs["input_ids"].cpu().numpy(), inputs["attention_mask"].sum(1).tolist()
        keys = [row[:length].tobytes() for row, length in zip(ids, lengths, strict=True)]
        if all(key in self._states for key in keys):
            return self._from_memory(keys, inputs)
        if torch.is_grad_enabled() or self._room <= 0:
            return self._plain(**inputs)
        is_first, output = not self._states, self._remembering(keys, lengths, inputs)
        if is_first and not self._agrees(keys, inputs, output.last_hidden_state):
            self._states, self._room = {}, 0
        return output

    def _remembering(self, keys: list[bytes], lengths: list[int], inputs: dict[str, Tensor]) -> Any:
        def keep(layer: nn.Module, arguments: Any, output: Any) -> None:
            if isinstance(output, tuple):
                output, self._rest = output[0], (None,) * (len(output) - 1)
            # bfloat16 is too coarse for these states, in which a few coordinates dwarf the others.
            states = output.to(torch.float16 if compute_dtype(output) == torch.bfloat16 else output.dtype, copy=True)
            self._room -= states.nbytes
            for key, row, length in zip(keys, states, lengths, strict=False):
                self._states.setdefault(key, row[:length])

        with self._frozen[-1].register_forward_hook(keep):
            return self._plain(**inputs)

    def _from_memory(self, keys: list[bytes], inputs: dict[str, Tensor]) -> Any:
        states = pad_sequence([self._states[key] for key in keys], batch_first=True).float()
        for layer in self._frozen:
            layer.forward = lambda *_, **__: states if self._rest is None else (states, *self._rest)
        try:
            return self._plain(**inputs)
        finally:
            for layer in self._frozen:
                del layer.forward

    def _agrees(self, keys: list[bytes], inputs: dict[str, Tensor], plain: Tensor) -> bool:
        real = inputs["attention_mask"].bool()
        try:
            found = self._from_memory(keys, inputs).last_hidden_state[real]
        except Exception:  # The network's own code may raise anything.
            return False
        return bool((found - plain[real]).float().norm() < _TOLERANCE * plain[real].float().norm())
