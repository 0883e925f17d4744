"""Kim's convolutional sentence classifier, over words or characters."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from textmill.classification.base.classifier import Classifier, Size, budget
from textmill.errors import UserError
from textmill.text.codec import Codec
from textmill.text.ragged import Examples
from textmill.text.vocabulary import PAD, UNK
from textmill.training.batching import shuffled_batches
from textmill.training.model import ModelConfig


class TextCnnConfig(ModelConfig):
    embedding: Size | None = None
    """By default the width of the pretrained vectors, or 128."""
    freeze: bool = False
    widths: tuple[Size, ...] = Field((2, 3, 4, 5), min_length=1)
    filters: Size = 128
    """For each width."""
    hidden: Size | None = None
    dropout: float = Field(0.5, ge=0, lt=1)


class TextCnn(Classifier):
    reads = ("words", "characters", "subwords")
    Config = TextCnnConfig

    def __init__(self, config: TextCnnConfig, codec: Codec) -> None:
        width = config.embedding or (128 if codec.vectors is None else codec.vectors.shape[1])
        super().__init__(config.model_copy(update={"embedding": width}), codec)
        self.embedding = nn.Embedding(len(codec.inputs), width, PAD)
        with torch.no_grad():
            self.embedding.weight.mul_(0.1)[UNK] = 0
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, config.filters, size, padding=size - 1, bias=False) for size in config.widths
        )
        features = config.filters * len(config.widths)
        hidden = [nn.Linear(features, config.hidden), nn.ReLU()] if config.hidden else []
        self.head = nn.Sequential(
            *hidden, nn.Dropout(config.dropout), nn.Linear(config.hidden or features, self.classes)
        )

    def forward(self, ids: Tensor) -> Tensor:
        embedded = self.embedding(ids).transpose(1, 2)
        return self.head(torch.cat([convolution(embedded).amax(2) for convolution in self.convolutions], 1).relu())

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> list[np.ndarray]:
        lengths = train.inputs.lengths
        return shuffled_batches([lengths], lengths, config.batch_size, config.batch_tokens, rng)

    def defaults(self, train: Examples) -> dict[str, Any]:
        fixed = {"lr": 0.003, "weight_decay": 0.05, "batch_tokens": 32_768}
        return fixed | budget(len(train), steps=1000, epochs=(4, 30), batch_size=(16, 256))


MODEL = TextCnn
