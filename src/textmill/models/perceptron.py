"""One linear layer: a straight boundary between the classes."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from textmill.models import (
    Classifier,
    Codec,
    Examples,
    ModelConfig,
    budget,
)


class Perceptron(Classifier):
    """Two classes share one output z, as the logits (0, z).

    Their softmax is the sigmoid of z and their cross-entropy is the binary one, in its stable form on logits.
    """

    reads = ("numbers",)

    def __init__(self, config: ModelConfig, codec: Codec) -> None:
        super().__init__(config, codec)
        self.binary = self.classes == 2 and not self.of_sets
        self.linear = nn.Linear(len(codec.inputs), 1 if self.binary else self.classes)
        # The loss is convex, so a random start would only have to be unlearned.
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, points: Tensor) -> Tensor:
        outputs = self.linear(points)
        return functional.pad(outputs, (1, 0)) if self.binary else outputs

    def defaults(self, train: Examples) -> dict[str, Any]:
        fixed = {"optimizer": "adam", "lr": 0.001, "schedule": "constant", "clip": None, "precision": "float32"}
        return fixed | budget(len(train), steps=3000, epochs=(3, 300), batch_size=(8, 256))


MODEL = Perceptron
