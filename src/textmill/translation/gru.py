"""A bidirectional GRU encoder, and a GRU decoder that attends over its states.

The context is not fed back into the decoder, so attention runs once for all steps, outside the recurrence.
"""

import math
from typing import Any, Literal

import torch
from pydantic import Field, ValidationInfo, field_validator
from torch import Tensor, nn

from textmill.text.codec import Codec
from textmill.text.ragged import Examples
from textmill.text.vocabulary import PAD
from textmill.training.model import ModelConfig
from textmill.translation.base.attention import attend, padding_mask, short_softmax
from textmill.translation.base.dropout import Dropout
from textmill.translation.base.products import Linear, fixed_product, linear, product, sum_rows, weight_gradient
from textmill.translation.base.translator import Translator


class GruConfig(ModelConfig):
    embedding: int = Field(256, ge=1, le=8192)
    encoder: int = Field(256, ge=1, le=8192)
    """The size of each direction."""
    decoder: int = Field(512, ge=1, le=8192)
    attention: Literal["dot", "general", "additive", "none"] = Field("dot", validate_default=True)
    dropout: float = Field(0.2, ge=0, lt=1)
    init_std: float | None = Field(None, gt=0)
    """Draw every matrix from a normal distribution with this deviation, and start the biases at zero."""

    @field_validator("attention")
    @classmethod
    def _sizes_agree(cls, attention: str, info: ValidationInfo) -> str:
        sizes = info.data
        if attention == "dot" and {"encoder", "decoder"} <= set(sizes) and sizes["decoder"] != 2 * sizes["encoder"]:
            raise ValueError("dot needs `decoder` to be twice `encoder`; general, additive and none take any sizes")
        return attention


class Attention(nn.Module):
    def __init__(self, config: GruConfig) -> None:
        super().__init__()
        memory, inner = 2 * config.encoder, config.encoder
        self.query: nn.Module = nn.Identity()
        self.key: nn.Module = nn.Identity()
        self.score = None
        if config.attention == "general":
            self.query = Linear(config.decoder, memory, bias=False)
        elif config.attention == "additive":
            self.query, self.key = Linear(config.decoder, inner), Linear(memory, inner, bias=False)
            self.score = Linear(inner, 1, bias=False)

    def forward(self, states: Tensor, keys: Tensor, memory: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """states (rows, steps, decoder), and `self.key(memory)`. Returns the context and the weights."""
        query = self.query(states)
        if self.score is None:
            return attend(query, keys, memory, mask, math.sqrt(8 / keys.shape[-1]))
        weights = short_softmax(self.score((query[:, :, None] + keys[:, None]).tanh_())[..., 0] + mask)
        return weights @ memory, weights


class Gru(Translator):
    Config = GruConfig
    source_has_sos = True

    def __init__(self, config: GruConfig, codec: Codec) -> None:
        super().__init__(config, codec, config.embedding)
        self.forwards = nn.GRUCell(config.embedding, config.encoder)
        self.backwards = nn.GRUCell(config.embedding, config.encoder)
        self.bridge = Linear(2 * config.encoder, config.decoder)
        self.decoder = nn.GRUCell(config.embedding, config.decoder)
        self.attention = None if config.attention == "none" else Attention(config)
        self.join = Linear(config.decoder + 2 * config.encoder, config.embedding)
        self.norm = nn.LayerNorm(config.embedding)
        self.dropout = Dropout(config.dropout)
        for name, parameter in self.named_parameters():
            if config.init_std and not name.startswith("norm."):
                nn.init.normal_(parameter, std=config.init_std * (parameter.ndim > 1))

    def defaults(self, train: Examples) -> dict[str, Any]:
        shared = super().defaults(train)
        return shared | {"lr": 0.004, "weight_decay": 0.1, "epochs": max(3, round(0.6 * shared["epochs"]))}

    def hidden_matrices(self) -> list[Tensor]:
        return [p for name, p in self.named_parameters() if p.ndim == 2 and not name.endswith("_table")]

    def encode(self, source: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The decoder's first state, and what `read_out` needs of the source."""
        real = source != PAD
        lengths = real.sum(1)
        steps = torch.arange(source.shape[1], device=source.device)[:, None]
        # Each row's real tokens in reverse, with its padding still last, so that padding reaches no real state.
        mirrored = torch.where(real.T, lengths - 1 - steps, steps) * len(source)
        mirrored = (mirrored + torch.arange(len(source), device=source.device)).flatten()

        def mirror(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, mirrored).view_as(x)

        x = self.dropout(self.embed(source.T, source=True))
        memory = torch.cat([run_gru(self.forwards, x), mirror(run_gru(self.backwards, mirror(x)))], 2)
        memory = memory.transpose(0, 1).contiguous()
        summary = (real / lengths[:, None]).to(memory.dtype)[:, None] @ memory
        state = self.bridge(summary[:, 0]).tanh()
        if self.attention is None:
            return state, (summary,)
        return state, (self.attention.key(memory), memory, padding_mask(source, memory.dtype))

    def read_out(self, states: Tensor, source: tuple[Tensor, ...]) -> tuple[Tensor, Tensor | None]:
        """Join states (rows, steps, decoder) to their context. With no attention, that is the source's summary."""
        if self.attention is None:
            context, weights = source[0].expand(-1, states.shape[1], -1), None
        else:
            context, weights = self.attention(states, *source)
        return self.norm(self.join(self.dropout(torch.cat([states, context], 2))).tanh()), weights

    def forward(self, source: Tensor, previous: Tensor) -> tuple[Tensor, Tensor | None]:
        return self._decode(*self.encode(source), previous)

    def taught(self, source: Tensor, target: Tensor, forcing: float) -> Tensor:
        encoded = self.encode(source)
        previous = self.previous_tokens(source, target, forcing, lambda: _Decoding(self, *encoded, 1))
        return self._decode(*encoded, previous)[0]

    def _decode(self, state: Tensor, encoded: tuple[Tensor, ...], previous: Tensor) -> tuple[Tensor, Tensor | None]:
        states = run_gru(self.decoder, self.dropout(self.embed(previous.T)), state)
        hidden, weights = self.read_out(states.transpose(0, 1).contiguous(), encoded)
        return hidden, None if weights is None else weights[:, None]

    def start(self, source: Tensor, beams: int) -> "_Decoding":
        return _Decoding(self, *self.encode(source), beams)


class _Decoding:
    def __init__(self, model: Gru, state: Tensor, source: tuple[Tensor, ...], beams: int) -> None:
        self._model, self._source = model, source
        self._states, cell = state[:, None].repeat(1, beams, 1), model.decoder
        self._from_input, self._from_state = (
            fixed_product(cell.weight_ih, cell.bias_ih),
            fixed_product(cell.weight_hh, cell.bias_hh),
        )

    def step(self, tokens: Tensor) -> Tensor:
        model = self._model
        from_input = self._from_input(model.dropout(model.embed(tokens)))
        self._states = next_state(from_input, self._from_state(self._states), self._states)
        return model.read_out(self._states, self._source)[0]

    def reorder(self, parents: Tensor) -> None:
        self._states = self._states[torch.arange(len(parents), device=parents.device)[:, None], parents]

    def keep(self, sentences: Tensor) -> None:
        self._states = self._states[sentences]
        self._source = tuple(part[sentences] for part in self._source)


def next_state(from_input: Tensor, from_state: Tensor, state: Tensor, out: Any = (None,) * 4) -> Tensor:
    """One step, from the cell's two products. `out` can take the gates, the recalled and new parts and the result."""
    sizes = 2 * state.shape[-1], state.shape[-1]
    (input_gates, input_new), (state_gates, state_new) = (
        t.split_with_sizes(sizes, -1) for t in (from_input, from_state)
    )
    reset, update = torch.add(input_gates, state_gates, out=out[0]).sigmoid_().chunk(2, -1)
    new = torch.add(input_new, torch.mul(reset, state_new, out=out[1]), out=out[2]).tanh_()
    return torch.lerp(new, state, update, out=out[3])


def run_gru(cell: nn.GRUCell, x: Tensor, state: Tensor | None = None) -> Tensor:
    """x (steps, rows, inputs), state (rows, hidden). Returns the state after each step."""
    gates = linear(x, cell.weight_ih, cell.bias_ih)
    if state is None:
        state = gates.new_zeros(x.shape[1], cell.hidden_size)
    with torch.autocast(x.device.type, enabled=False):
        return _Recurrence.apply(gates, *(t.to(gates.dtype) for t in (state, cell.weight_hh, cell.bias_hh)))


class _Recurrence(torch.autograd.Function):
    """`nn.GRU`'s arithmetic with a hand-written backward pass.

    Autograd forms the recurrent weight's gradient once a step. Here it is one product over all steps, as is every
    factor that does not depend on the step after.
    """

    @staticmethod
    def forward(ctx: Any, from_input: Tensor, first: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        steps, (rows, size) = len(from_input), first.shape
        states = first.new_empty(steps + 1, rows, size)
        states[0] = first
        gates = first.new_empty(steps, rows, 2 * size)
        recalled, new = first.new_empty(2, steps, rows, size)
        for t in range(steps):
            kept = gates[t], recalled[t], new[t], states[t + 1]
            next_state(from_input[t], product(states[t], weight, bias), states[t], kept)
        ctx.save_for_backward(states, gates, recalled, new, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        states, gates, recalled, new, weight = ctx.saved_tensors
        (steps, rows, size), before = new.shape, states[:-1]
        reset, update = gates.chunk(2, 2)
        # How each of the three gates' inputs from the state moves the next state; then, in place, their gradients.
        through_new = torch.ops.aten.tanh_backward(1 - update, new)
        factors = new.new_empty(steps, rows, 3, size)
        torch.mul(through_new * recalled, 1 - reset, out=factors[:, :, 0])
        factors[:, :, 1] = torch.ops.aten.sigmoid_backward(before - new, update)
        torch.mul(through_new, reset, out=factors[:, :, 2])
        state_grads = grad.clone(memory_format=torch.contiguous_format)
        carried = torch.zeros_like(new[0])
        for t in reversed(range(steps)):
            total = state_grads[t].add_(carried)
            carried = product(factors[t].mul_(total[:, None]).flatten(1), weight.T).addcmul_(total, update[t])
        flat = factors.view(steps * rows, 3 * size)
        weight_grad, bias_grad = weight_gradient(flat, before.flatten(0, 1)), sum_rows(flat)
        torch.mul(through_new, state_grads, out=factors[:, :, 2])
        return factors.flatten(2), carried, weight_grad, bias_grad


MODEL = Gru
