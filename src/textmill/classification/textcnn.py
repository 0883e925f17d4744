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
from textmill.text.ragged import Examples, Ragged
from textmill.text.vocabulary import PAD, UNK
from textmill.training.batching import shuffled_batches
from textmill.training.model import ModelConfig

_RANDOM_DEVIATION, _PRETRAINED_DEVIATION = 0.1, 0.2  # The larger, the less training changes an embedding.
_MOST_LOOKED_UP = 64_000_000  # Numbers, of 4 bytes each.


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
    """A filter sees every window that touches the text, so a text may be shorter than it.

    Padding embeds to zero and the filters have no bias. A window of padding therefore scores 0, which the ReLU gives
    anyway: it cannot change the maximum, and needs no mask.
    """

    reads = ("words", "characters", "subwords")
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
        embedded = self.embedding(ids).transpose(1, 2)
        pooled = []
        for size, kernel in zip(self.config.widths, self.kernels, strict=True):
            weight = kernel.view(size, self.config.filters, -1).permute(1, 2, 0)
            pooled.append(functional.conv1d(embedded, weight, padding=size - 1).amax(2))
        return self.head(torch.cat(pooled, 1))

    def logits(self, inputs: Ragged) -> Tensor:
        """`forward`, with each different token of the batch multiplied by the filters only once."""
        config, margin = self.config, max(self.config.widths) - 1
        ids = functional.pad(torch.from_numpy(inputs.padded(PAD)), (margin, margin), value=PAD)
        tokens, places = (part.to(self.device) for part in ids.unique(return_inverse=True))
        tokens = functional.pad(tokens, (0, -len(tokens) % 64), value=PAD)  # Each new shape compiles a new kernel.
        embedded = functional.dropout(self.embedding(tokens), config.embedding_dropout, self.training)
        pooled = []
        for size, kernel in zip(config.widths, self.kernels, strict=True):
            taps = functional.linear(embedded, kernel).view(-1, config.filters)  # A row for each token and tap.
            spare = margin + 1 - size
            windows = places[:, spare : places.shape[1] - spare].unfold(1, size, 1)
            pooled.append(_best_windows(taps, windows * size + torch.arange(size, device=self.device)))
        return self.head(torch.cat(pooled, 1))

    def exported(self, ids: Tensor) -> Tensor:
        """With each tap's product looked up. The runtime multiplies the whole vocabulary once, when it loads."""
        config, table = self.config, self.embedding.weight
        if len(table) * sum(config.widths) * config.filters > _MOST_LOOKED_UP:
            return self(ids)
        pooled = []
        for size, kernel in zip(config.widths, self.kernels, strict=True):
            padded, windows = functional.pad(ids, (size - 1, size - 1), value=PAD), ids.shape[1] + size - 1
            taps = enumerate(kernel.view(size, config.filters, -1))
            scores = [functional.embedding(padded[:, at : at + windows], table @ tap.T) for at, tap in taps]
            pooled.append(sum(scores[1:], scores[0]).amax(1))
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
            weight[covered] = torch.from_numpy(vectors[covered] * (_PRETRAINED_DEVIATION / size))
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


def _best_windows(taps: Tensor, windows: Tensor) -> Tensor:
    """(rows, filters): each filter's highest score, where a window scores the sum of the rows of `taps` that it names.

    `windows` is (rows, windows, width). Only the winners have a gradient, so autograd sees only those, added again.
    """
    rows, count, width = windows.shape
    scores = functional.embedding_bag(windows.reshape(-1, width), taps.detach(), mode="sum").view(rows, 1, count, -1)
    best, winners = functional.max_pool2d(scores.permute(0, 3, 1, 2), (1, count), return_indices=True)
    if not taps.requires_grad:
        return best.flatten(1)
    named = windows.transpose(1, 2).gather(2, winners.flatten(1)[:, None].expand(-1, width, -1))
    return taps.gather(0, named.flatten(0, 1)).view(rows, width, -1).sum(1)


MODEL = TextCnn
