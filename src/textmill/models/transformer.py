"""A pre-norm Transformer with sinusoidal positions and no biases."""

from functools import lru_cache
from typing import Any

import torch
from pydantic import Field, ValidationInfo, field_validator
from torch import Tensor, nn
from torch.nn import functional as F

from textmill.models import Codec, Decoding, Dropout, Examples, ModelConfig, Translator, attend, padding_mask


class TransformerConfig(ModelConfig):
    encoder_layers: int = Field(4, ge=1, le=64)
    decoder_layers: int = Field(2, ge=1, le=64)
    width: int = Field(128, ge=2, le=8192, multiple_of=2)
    heads: int = Field(4, ge=1, validate_default=True)
    feed_forward: int = Field(512, ge=1, le=65536)
    dropout: float = Field(0.1, ge=0, lt=1)

    @field_validator("heads")
    @classmethod
    def _divides_width(cls, heads: int, info: ValidationInfo) -> int:
        if info.data.get("width", heads) % heads:
            raise ValueError(f"must divide the width, {info.data['width']}")
        return heads


class Sublayer(nn.Module):
    """A norm and a projection on the way in. The projection out starts at zero, so a new layer changes nothing."""

    def __init__(self, config: TransformerConfig, inner: int, outer: int) -> None:
        super().__init__()
        self.heads = config.heads
        self.norm = nn.LayerNorm(config.width, bias=False)
        self.into = nn.Linear(config.width, inner, bias=False)
        self.out = nn.Linear(outer, config.width, bias=False)
        self.dropout = Dropout(config.dropout)
        self.softmax = nn.Softmax(-1)
        nn.init.zeros_(self.out.weight)

    def split_heads(self, x: Tensor, parts: int) -> tuple[Tensor, ...]:
        """(rows, length, parts * width) to `parts` tensors of (rows * heads, length, width / heads)."""
        rows, length, _ = x.shape
        x = x.view(rows, length, parts, self.heads, -1).permute(2, 0, 3, 1, 4)
        x = x.reshape(parts, rows * self.heads, length, -1).contiguous()
        return x.unbind() if parts > 1 else (x.squeeze(0),)

    def add_attention(
        self, x: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        context, weights = attend(query, key, value, mask, query.shape[-1] ** -0.5, self.softmax)
        context = context.unflatten(0, (-1, self.heads)).transpose(1, 2).reshape(x.shape)
        return self.dropout(self.out(context), x), weights


class Layer(nn.Module):
    def __init__(self, config: TransformerConfig, decoder: bool) -> None:
        super().__init__()
        width = config.width
        self.own = Sublayer(config, 3 * width, width)
        self.feed = Sublayer(config, config.feed_forward, config.feed_forward)
        if decoder:
            self.cross = Sublayer(config, width, width)
            self.memory = nn.Linear(width, 2 * width, bias=False)

    def forward(
        self, x: Tensor, mask: Tensor, memory: tuple[Tensor, ...] = (), past: list[Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """x (rows, length, width). `memory` is the source's keys, values and mask. Also returns the last attention.

        While decoding, `past` holds the keys and values of the earlier steps, and takes in this step's.
        """
        query, key, value = self.own.split_heads(self.own.into(self.own.norm(x)), 3)
        if past:
            key, value = torch.cat([past[0], key], 1), torch.cat([past[1], value], 1)
        if past is not None:
            past[:] = key, value
        x, weights = self.own.add_attention(x, query, key, value, mask)
        if memory:
            (query,) = self.cross.split_heads(self.cross.into(self.cross.norm(x)), 1)
            x, weights = self.cross.add_attention(x, query, *memory)
        inner = F.relu(self.feed.into(self.feed.norm(x)))
        return self.feed.dropout(self.feed.out(inner), x), weights


class Transformer(Translator):
    reads = ("subwords", "words", "characters")
    Config = TransformerConfig
    runtime = "transformer"
    halve_batches = True

    def __init__(self, config: TransformerConfig, codec: Codec) -> None:
        super().__init__(config, codec, config.width)
        self.encoder: Any = nn.ModuleList(Layer(config, decoder=False) for _ in range(config.encoder_layers))
        self.decoder: Any = nn.ModuleList(Layer(config, decoder=True) for _ in range(config.decoder_layers))
        self.encoder_norm = nn.LayerNorm(config.width, bias=False)
        self.decoder_norm = nn.LayerNorm(config.width, bias=False)
        self.dropout = Dropout(config.dropout)

    def defaults(self, train: Examples) -> dict[str, Any]:
        return super().defaults(train) | {"optimizer": "muon", "lr": 0.01, "weight_decay": 0.2}

    def hidden_matrices(self) -> list[Tensor]:
        return [module.weight for module in self.modules() if isinstance(module, nn.Linear)]

    def encode(self, source: Tensor) -> list[tuple[Tensor, ...]]:
        """Each decoder layer's keys, values and mask for the source."""
        x = self.place(self.embed(source, source=True), 0, source.shape[1])
        mask = padding_mask(source, x.dtype)[:, None].expand(-1, self.config.heads, -1, -1).flatten(0, 1)
        for layer in self.encoder:
            x, _ = layer(x, mask)
        x = self.encoder_norm(x)
        return [(*layer.cross.split_heads(layer.memory(x), 2), mask) for layer in self.decoder]

    def forward(self, source: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        steps = previous.shape[1]
        x = self.place(self.embed(previous), 0, steps)
        causal = x.new_full((steps, steps), -torch.inf).triu_(1)
        for layer, memory in zip(self.decoder, self.encode(source), strict=True):
            x, weights = layer(x, causal, memory)
        return self.decoder_norm(x), weights.unflatten(0, (-1, self.config.heads))

    def start(self, source: Tensor, beams: int) -> Decoding:
        return _Decoding(self, source, beams)

    def place(self, x: Tensor, start: int, stop: int) -> Tensor:
        """Add the positions from `start` to `stop`."""
        return self.dropout(x + positions(1 << stop.bit_length(), x.shape[-1], x.dtype, x.device)[start:stop])


@lru_cache(maxsize=64)
def positions(length: int, width: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.cat([angles.sin(), angles.cos()], 1).to(device, dtype)


class _Decoding:
    """A sentence's beams act as its positions, and share one cache of everything that any of them was fed.

    Each beam's mask hides all but its own ancestors. Reordering beams so moves only the mask, never the cache.
    """

    def __init__(self, model: Transformer, source: Tensor, beams: int) -> None:
        self._model, self._position = model, 0
        self._memories = model.encode(source)
        self._pasts: list[list[Tensor]] = [[] for _ in model.decoder]
        like = self._memories[0][0]
        self._itself = like.new_full((beams, beams), -torch.inf).fill_diagonal_(0)
        self._mask = like.new_empty(len(source), model.config.heads, beams, 0)

    def step(self, tokens: Tensor) -> Tensor:
        model = self._model
        x = model.place(model.embed(tokens), self._position, self._position + 1)
        self._position += 1
        self._mask = torch.cat([self._mask, self._itself.expand(*self._mask.shape[:3], -1)], 3)
        for layer, memory, past in zip(model.decoder, self._memories, self._pasts, strict=True):
            x, _ = layer(x, self._mask.flatten(0, 1), memory, past)
        return model.decoder_norm(x)

    def reorder(self, parents: Tensor) -> None:
        self._mask = self._mask.gather(2, parents[:, None, :, None].expand_as(self._mask))

    def keep(self, sentences: Tensor) -> None:
        heads = self._model.config.heads
        rows = (sentences[:, None] * heads + torch.arange(heads, device=sentences.device)).flatten()
        self._mask = self._mask[sentences]
        self._memories = [tuple(part[rows] for part in memory) for memory in self._memories]
        self._pasts = [[part[rows] for part in past] for past in self._pasts]


MODEL = Transformer
