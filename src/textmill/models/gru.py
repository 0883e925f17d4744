"""A bidirectional GRU encoder, and a GRU decoder that attends over its states.

The context is not fed back into the decoder, so attention runs once for all steps, outside the recurrence.
"""

import math
from functools import partial
from typing import Any, Literal

import torch
from pydantic import Field, ValidationInfo, field_validator
from torch import Tensor, nn

from textmill.models import (
    PAD,
    Codec,
    Decoding,
    Dropout,
    Examples,
    ModelConfig,
    Recurrence,
    Translator,
    attend,
    padding_mask,
)

Encoding = tuple[Tensor, tuple[Tensor, ...]]
"""The decoder's first state, and what `read_out` needs of the source."""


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
        self.softmax = nn.Softmax(-1)
        if config.attention == "general":
            self.query = nn.Linear(config.decoder, memory, bias=False)
        elif config.attention == "additive":
            self.query, self.key = nn.Linear(config.decoder, inner), nn.Linear(memory, inner, bias=False)
            self.score = nn.Linear(inner, 1, bias=False)

    def forward(self, states: Tensor, keys: Tensor, memory: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """states (rows, steps, decoder), and `self.key(memory)`. Returns the context and the weights."""
        query = self.query(states)
        if self.score is None:
            return attend(query, keys, memory, mask, math.sqrt(8 / keys.shape[-1]), self.softmax)
        weights = self.softmax(self.score((query[:, :, None] + keys[:, None]).tanh_())[..., 0] + mask)
        return weights @ memory, weights


class Gru(Translator):
    Config = GruConfig
    source_has_sos = True

    def __init__(self, config: GruConfig, codec: Codec) -> None:
        super().__init__(config, codec, config.embedding)
        self.forwards = Recurrence(config.embedding, config.encoder)
        self.backwards = Recurrence(config.embedding, config.encoder)
        self.bridge = nn.Linear(2 * config.encoder, config.decoder)
        self.decoder = Recurrence(config.embedding, config.decoder)
        self.attention = None if config.attention == "none" else Attention(config)
        self.join = nn.Linear(config.decoder + 2 * config.encoder, config.embedding)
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

    def encode(self, source: Tensor) -> Encoding:
        real = source != PAD
        lengths = real.sum(1)
        steps = torch.arange(source.shape[1], device=source.device)[:, None]
        # Each row's real tokens in reverse, with its padding still last, so that padding reaches no real state.
        mirrored = torch.where(real.T, lengths - 1 - steps, steps) * len(source)
        mirrored = (mirrored + torch.arange(len(source), device=source.device)).flatten()

        def mirror(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, mirrored).view_as(x)

        x = self.dropout(self.embed(source.T, source=True))
        memory = torch.cat([self.forwards(x), mirror(self.backwards(mirror(x)))], 2)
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

    def forward(self, source: Tensor, previous: Tensor, known: Encoding | None = None) -> tuple[Tensor, Tensor | None]:
        state, encoded = known or self.encode(source)
        states = self.decoder(self.dropout(self.embed(previous.T)), state)
        hidden, weights = self.read_out(states.transpose(0, 1).contiguous(), encoded)
        return hidden, None if weights is None else weights[:, None]

    def taught(self, source: Tensor, target: Tensor, forcing: float) -> Tensor:
        """The decoder's own guesses and the graded pass share one encoding."""
        if forcing == 1:
            return super().taught(source, target, forcing)
        known = self.encode(source)
        previous = self.previous_tokens(source, target, forcing, partial(_Decoding, self, known, 1))
        return self(source, previous, known)[0]

    def start(self, source: Tensor, beams: int) -> Decoding:
        return _Decoding(self, self.encode(source), beams)


class _Decoding:
    def __init__(self, model: Gru, known: Encoding, beams: int) -> None:
        self._model = model
        state, self._source = known
        self._states = state[:, None].repeat(1, beams, 1)

    def step(self, tokens: Tensor) -> Tensor:
        model = self._model
        x = model.dropout(model.embed(tokens)).flatten(0, 1)[None]
        self._states = model.decoder(x, self._states.flatten(0, 1)).view_as(self._states)
        return model.read_out(self._states, self._source)[0]

    def reorder(self, parents: Tensor) -> None:
        self._states = self._states[torch.arange(len(parents), device=parents.device)[:, None], parents]

    def keep(self, sentences: Tensor) -> None:
        self._states = self._states[sentences]
        self._source = tuple(part[sentences] for part in self._source)


MODEL = Gru
