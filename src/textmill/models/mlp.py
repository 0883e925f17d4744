"""A multilayer perceptron of any depth."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from textmill.models import (
    Classifier,
    Codec,
    Examples,
    ModelConfig,
    Ragged,
    Size,
    budget,
)


class MlpConfig(ModelConfig):
    hidden: tuple[Size, ...] = (100,)
    """The widths of the hidden layers. With none, this is a perceptron."""
    dropout: float = Field(0.0, ge=0, lt=1)


class Mlp(Classifier):
    reads = ("numbers",)
    Config = MlpConfig

    def __init__(self, config: MlpConfig, codec: Codec) -> None:
        super().__init__(config, codec)
        widths = [len(codec.inputs), *config.hidden, self.classes]
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.activation = nn.ReLU()
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, points: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            points = layer(self.dropout(self.activation(points)) if depth else points)
        return points

    @torch.no_grad()
    def stages(self, inputs: Ragged) -> dict[str, np.ndarray]:
        if len(self.layers) < 2:
            return {}
        points = self.as_tensor(inputs)
        first = self.layers[0](points)
        seen = {
            "Input": points,
            "After the first Linear": first,
            "After the activation": self.activation(first),
            "After the second Linear": self.layers[1](self.activation(first)),
        }
        return {title: tensor.cpu().numpy() for title, tensor in seen.items()}

    def defaults(self, train: Examples) -> dict[str, Any]:
        fixed = {"lr": 0.01, "weight_decay": 0.01, "precision": "float32"}
        return fixed | budget(len(train), steps=1500, epochs=(8, 100), batch_size=(16, 512))


MODEL = Mlp
