"""Kim's convolutional sentence classifier, over words or characters."""

from typing import Any

import numpy as np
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
    UserError,
    budget,
    shuffled_batches,
)

_RANDOM_DEVIATION, _PRETRAINED_DEVIATION = 0.1, 0.2  # The larger, the less training changes an embedding.


class TextCnnConfig(ModelConfig):
    embedding: Size | None = None
    """By default the width of the pretrained vectors, or 300 for words and 128 for characters."""
    freeze: bool = False
    """Keep the pretrained vectors as they are."""
    widths: tuple[Size, ...] = Field((2, 3, 4, 5), min_length=1)
    filters: Size = 128
    """For each width."""
    hidden: Size | None = None
    dropout: float = Field(0.5, ge=0, lt=1)
    embedding_dropout: float | None = Field(None, ge=0, lt=1)
    """By default 0.3 for pretrained vectors, and none for random ones."""


class TextCnn(Classifier):
    """A filter sees every window that touches the text, so a text may be shorter than it. Padding embeds to zero.

    The activation comes after the maximum over time, as the first layer of `head`.
    """

    reads = ("words", "subwords", "characters")
    Config = TextCnnConfig

    def __init__(self, config: TextCnnConfig, codec: Codec) -> None:
        usual = 300 if codec.tokenize.kind == "words" else 128
        width = config.embedding or (usual if codec.vectors is None else codec.vectors.shape[1])
        dropout = 0.3 * (codec.vectors is not None) if config.embedding_dropout is None else config.embedding_dropout
        super().__init__(config.model_copy(update={"embedding": width, "embedding_dropout": dropout}), codec)
        self.embedding = nn.Embedding(len(codec.inputs), width, PAD).requires_grad_(not config.freeze)
        with torch.no_grad():
            self.embedding.weight.mul_(_RANDOM_DEVIATION)[UNK] = 0
        self.kernels = nn.ParameterList(
            torch.randn(size * config.filters, width) / (3 * size * width) ** 0.5 for size in config.widths
        )
        """For each width: the filters' first taps, then their second taps, and so on."""
        features = config.filters * len(config.widths)
        hidden = [nn.Linear(features, config.hidden), nn.ReLU()] if config.hidden else []
        output = nn.Linear(config.hidden or features, self.classes)
        self.head = nn.Sequential(nn.ReLU(), *hidden, nn.Dropout(config.dropout), output)

    def forward(self, ids: Tensor) -> Tensor:
        """ids (rows, length) to (rows, classes)."""
        embedded = functional.dropout(self.embedding(ids), self.config.embedding_dropout, self.training)
        lengths, pooled = (ids != PAD).sum(1), []
        for size, kernel in zip(self.config.widths, self.kernels, strict=True):
            weight = kernel.view(size, self.config.filters, -1).permute(1, 2, 0)
            scores = functional.conv1d(embedded.mT, weight, padding=size - 1)  # (rows, filters, windows)
            touching = (lengths + size - 1).clamp_min(1)
            past_the_end = torch.arange(scores.shape[2], device=ids.device) >= touching[:, None]
            pooled.append(scores.masked_fill(past_the_end[:, None], -torch.inf).amax(2))
        return self.head(torch.cat(pooled, 1))

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        vectors, weight = self.codec.vectors, self.embedding.weight.data
        if vectors is None:
            if self.config.freeze:
                raise UserError("model.freeze: this would freeze random embeddings; remove it, or set vocab.vectors")
        elif vectors.shape[1] != weight.shape[1]:
            raise UserError(f"model.embedding: the pretrained vectors are {vectors.shape[1]} wide; remove the key")
        else:
            # Published vectors differ a hundredfold in size, and one learning rate should suit them all.
            covered = np.flatnonzero(vectors.any(1))
            size = np.sqrt(np.mean(vectors[covered] ** 2)) if len(covered) else 1
            weight[covered.tolist()] = torch.from_numpy(vectors[covered] * (_PRETRAINED_DEVIATION / size))
        return super().prepare(train, valid, config)

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> list[np.ndarray]:
        """Rows of roughly one length. Exactly one length would make a batch's classes less mixed."""
        widths = np.ceil(1.25 ** np.ceil(np.log(train.inputs.lengths + 1) / np.log(1.25))).astype(np.int64)
        return shuffled_batches([widths], widths, config.batch_size, config.batch_tokens, rng)

    def hidden_matrices(self) -> list[Tensor]:
        return [*self.kernels, *(weight for weight in self.head[:-1].parameters() if weight.ndim == 2)]

    def defaults(self, train: Examples) -> dict[str, Any]:
        lr = min(0.01, round(0.45 / self.config.embedding, 5))  # Adam's step in a filter's score grows with the width.
        fixed = {"lr": lr, "weight_decay": 0.05, "batch_tokens": 32_768}
        return fixed | budget(len(train), steps=500, epochs=(5, 30), batch_size=(16, 256))


MODEL = TextCnn
