"""The mean of a text's character embeddings, read by a multilayer perceptron."""

from itertools import pairwise
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from textmill.models import (
    PAD,
    UNK,
    Classifier,
    Codec,
    Examples,
    ModelConfig,
    Size,
    budget,
)


class CharMlpConfig(ModelConfig):
    embedding: Size = 128
    hidden: tuple[Size, ...] = (256, 128)
    norm: Literal["batch", "layer"] = "batch"
    dropout: float = Field(0.2, ge=0, lt=1)


class BatchNorm(nn.BatchNorm1d):
    """A batch of one row has no variance, so it is normalized by the running figures."""

    def forward(self, rows: Tensor) -> Tensor:
        if self.training and len(rows) == 1:
            return functional.batch_norm(rows, self.running_mean, self.running_var, self.weight, self.bias)
        return super().forward(rows)


class CharMlp(Classifier):
    reads = ("characters",)
    Config = CharMlpConfig
    tokens_at_once = 1 << 18

    def __init__(self, config: CharMlpConfig, codec: Codec) -> None:
        super().__init__(config, codec)
        self.embedding = nn.Embedding(len(codec.inputs), config.embedding)
        with torch.no_grad():
            self.embedding.weight.mul_(0.1)[[UNK, PAD]] = 0  # A character that training never met says nothing.
        widths = [config.embedding, *config.hidden]
        self.head = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            linear = nn.Linear(inputs, outputs, bias=config.norm == "layer")  # BatchNorm would subtract a bias again.
            norm = BatchNorm(outputs) if config.norm == "batch" else nn.LayerNorm(outputs)
            self.head.extend([linear, norm, nn.ReLU(), nn.Dropout(config.dropout)])
        self.head.append(nn.Linear(widths[-1], self.classes))

    def forward(self, ids: Tensor) -> Tensor:
        """ids (rows, length) to (rows, classes)."""
        real = (ids != PAD).unsqueeze(2)
        return self.head((self.embedding(ids) * real).sum(1) / real.sum(1).clamp_min(1))

    def defaults(self, train: Examples) -> dict[str, Any]:
        fixed = {"lr": 0.005, "weight_decay": 0.05, "precision": "float32"}
        return fixed | budget(len(train), steps=1500, epochs=(6, 40), batch_size=(16, 512))


MODEL = CharMlp
