"""A pretrained text encoder with a linear head, tuned on the user's labels.

A text's *vector* is the mean of the encoder's last states, over all of its windows. Training starts from the best head
for the untuned vectors, and then tunes that head together with the encoder's upper layers. Of several
texts, each has its own vector, and the head also reads the *marks* of any features beside them.
"""

from typing import Any, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from textmill.models import (
    PAD,
    TUNED_LAYERS,
    Codec,
    Examples,
    ModelConfig,
    PretrainedClassifier,
    PretrainedTraining,
    Ragged,
    cut_windows,
    empty_network,
    encoder_plan,
    layers_of,
    length_batches,
    loan_of,
    pretrained_network,
)

_BATCH_TOKENS = 2048
_MOST_PROBED_TOKENS, _MOST_PROBED_NUMBERS = 1_000_000, 400_000_000
_LONGEST_LEARNED = 4096  # In tokens. It bounds the memory that one text's gradient takes.


class EncoderConfig(ModelConfig):
    layers: int = Field(TUNED_LAYERS, ge=0)
    """How many of the upper layers are tuned."""
    dropout: float = Field(0.1, ge=0, lt=1)
    ngram: bool = True
    """Whether an `ngram` model may vote too. It does only if that helps on the validation rows."""


class Encoder(PretrainedClassifier):
    Config = EncoderConfig
    Training = PretrainedTraining
    rows: Tensor
    centre: Tensor
    gain: Tensor

    def __init__(self, config: EncoderConfig, codec: Codec) -> None:
        super().__init__(config, codec)
        self.network = empty_network(codec, config.dropout).requires_grad_(False)
        layers = layers_of(self.network)
        self.tuned = list(layers[max(len(layers) - config.layers, 0) :])
        for layer in self.tuned:
            layer.requires_grad_(True)
        self.width, self.columns = self.network.config.hidden_size, self.codec.columns
        self.head = nn.Linear(self.columns.texts * self.width + self.columns.feature_tokens, self.classes)
        self.register_buffer("rows", torch.tensor(loan_of(codec).rows), persistent=False)
        # Pretrained vectors crowd in one direction. These two give their coordinates a mean of 0 and a spread near 1.
        self.register_buffer("centre", torch.zeros(self.columns.texts * self.width))
        self.register_buffer("gain", torch.ones(()))

    def train(self, mode: bool = True) -> Self:
        """Only the tuned layers have dropout."""
        super().train(False)
        self.training = mode
        for layer in self.tuned:
            layer.train(mode)
        return self

    def forward(self, ids: Tensor) -> Tensor:
        """From padded windows, (windows, length), to the sum of each one's states, (windows, width)."""
        real = ids != PAD
        states = self.network(input_ids=self.rows[ids], attention_mask=real.long()).last_hidden_state
        return (states.float() * real[..., None]).sum(1)

    def vectors(self, inputs: Ragged) -> Tensor:
        """(rows, texts * width). Each text's part is of length 1."""
        windows, texts = cut_windows(self.columns.texts_of(inputs), loan_of(self.codec))
        sums = self.centre.new_zeros(len(inputs) * self.columns.texts, self.width)
        for batch in length_batches(windows.lengths.argsort(kind="stable"), windows.lengths, None, _BATCH_TOKENS):
            owners = torch.from_numpy(texts[batch]).to(self.device)
            sums.index_add_(0, owners, self(self.as_tensor(windows.take(batch))))
        return F.normalize(sums).view(len(inputs), len(self.centre))

    def head_inputs(self, vectors: Tensor, inputs: Ragged) -> Tensor:
        marks = torch.from_numpy(self.columns.marks(inputs, self.width)).to(self.device)
        return torch.cat([(vectors - self.centre) * self.gain, marks], 1)

    def logits(self, inputs: Ragged) -> Tensor:
        vectors = self.vectors(inputs)
        with torch.autocast(self.device.type, enabled=False):
            return self.head(self.head_inputs(vectors, inputs))

    def loss(self, batch: Examples, config: Any, progress: float) -> Tensor:
        """Of a very long text, each step learns a random stretch."""
        texts = self.columns.texts_of(batch.inputs)
        if (spare := texts.lengths - _LONGEST_LEARNED).max() > 0:
            starts = (torch.rand(len(texts)).numpy() * spare.clip(0)).astype(int)
            stretches = [texts[row][start:][:_LONGEST_LEARNED].tolist() for row, start in enumerate(starts)]
            batch = Examples(self.columns.with_texts(batch.inputs, Ragged.from_lists(stretches)), batch.targets)
        return super().loss(batch, config, progress)

    def defaults(self, train: Examples) -> dict[str, Any]:
        """A wider network needs smaller steps."""
        plan = encoder_plan(len(train), self.of_sets) | {"batch_tokens": 2 * _LONGEST_LEARNED}
        return plan | {"lr": 2e-4 * 384 / self.width, "warmup": 0.1, "weight_decay": 0.01}

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        train, valid = super().prepare(train, valid, config)
        self.network.load_state_dict(pretrained_network(self.codec).state_dict())
        order = np.random.default_rng(config.seed).permutation(len(train))[
            : _MOST_PROBED_NUMBERS // self.head.in_features
        ]
        probed = train.take(order[: 1 + train.inputs.lengths[order].cumsum().searchsorted(_MOST_PROBED_TOKENS)])
        self.to(self.hardware.device).eval()
        with torch.no_grad(), self.hardware.autocast():
            vectors = self.vectors(probed.inputs)
        self.centre.copy_(vectors.mean(0))
        self.gain.copy_(1 / (vectors - self.centre).square().mean().sqrt().clamp_min(1e-3))
        self.fit_head(self.head_inputs(vectors, probed.inputs), self.wanted(probed))
        return train, valid

    def fit_head(self, features: Tensor, wanted: Tensor) -> None:
        """Logistic regression. With many classes and few rows, it already has most of the final score."""
        head, usual = self.head, torch.zeros_like(self.head.bias)
        if self.of_sets:  # Most labels are rare, which is all that their biases need to know at first.
            usual = torch.logit((wanted.sum(0) + 0.5) / (len(wanted) + 1))
        penalty = (2 / head.out_features) ** 0.5  # More classes need larger weights to be told apart.
        nn.init.zeros_(head.weight)
        head.bias.data.copy_(usual)
        solver = torch.optim.LBFGS(head.parameters(), max_iter=60, history_size=10, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            solver.zero_grad()
            if self.of_sets:
                errors = self.loss_of(head(features), wanted)
            else:
                errors = F.cross_entropy(head(features), wanted, self.class_weights, reduction="sum")
            size = self.width * head.weight.square().sum() + (head.bias - usual).square().sum()
            (mean := (errors + penalty * size / 2) / len(wanted)).backward()
            return mean

        solver.step(loss)
        solver.zero_grad()


MODEL = Encoder
