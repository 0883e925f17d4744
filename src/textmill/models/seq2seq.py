"""A pretrained translator of the Marian or T5 family, tuned on the user's pairs.

The encoder and the decoder are the transformers library's. The tables of tokens are kept here, under the codec's ids,
so that they can have rows for the characters that the pretrained model lacks.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from textmill.models import (
    PAD,
    Codec,
    Decoding,
    Examples,
    ModelConfig,
    Translator,
    UserError,
    empty_network,
    loan_of,
    pretrained_network,
    translator_plan,
)

_SAMPLE_ROWS, _SPARE_POSITIONS = 32, 32
_USUAL_SOURCE = 128  # In tokens. A pretrained model reads that much at once, however short the user's sources are.


class Seq2SeqConfig(ModelConfig):
    dropout: float = Field(0.1, ge=0, lt=1)


class Seq2Seq(Translator):
    reads = ("pretrained",)
    Config = Seq2SeqConfig
    runtime = "ctranslate2"
    source_table: nn.Parameter
    prefix: Tensor

    def __init__(self, config: Seq2SeqConfig, codec: Codec) -> None:
        if codec.max_length > (most := loan_of(codec).longest - _SPARE_POSITIONS):
            raise UserError(f"tokenize.max_length: {codec.tokenize.pretrained} reads at most {most} tokens at once")
        network = empty_network(codec, config.dropout)
        super().__init__(config, codec, network.config.d_model)
        self.encoder, self.decoder = stacks_of(network)
        self.shortlist = None
        self.source_table.requires_grad_(False)  # It embeds the inputs of both stacks.
        self.register_buffer("prefix", torch.tensor(loan_of(codec).before, dtype=torch.long), persistent=False)

    def forward(self, source: Tensor, previous: Tensor) -> tuple[Tensor, Tensor | None]:
        out = self.decode(previous, *self.encode(source), use_cache=False, output_attentions=not self.training)
        return out.last_hidden_state, None if self.training else out.cross_attentions[-1][..., len(self.prefix) :]

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """The states of the prefix and the source, (rows, length, width), and which of them are no padding."""
        ids = torch.cat([self.prefix.expand(len(source), -1), source], 1)
        # Marian's decoder scales the vectors that it is given, but its encoder does not.
        vectors, real = self.embed(ids) * getattr(self.encoder, "embed_scale", 1.0), ids != PAD
        return self.encoder(inputs_embeds=vectors, attention_mask=real).last_hidden_state, real

    def decode(self, previous: Tensor, memory: Tensor, real: Tensor, **options: Any) -> Any:
        return self.decoder(
            inputs_embeds=self.embed(previous), encoder_hidden_states=memory, encoder_attention_mask=real, **options
        )

    def embed(self, ids: Tensor, source: bool = False) -> Tensor:
        return F.embedding(ids, self.source_table)

    def start(self, source: Tensor, beams: int) -> Decoding:
        return CachedDecoding(self, source, beams)

    def defaults(self, train: Examples) -> dict[str, Any]:
        """T5's weights are far larger than Marian's, and need steps to match."""
        rate = 1e-4 if self.encoder.config.model_type == "marian" else 1e-3
        plan = translator_plan(self.units(train)) | {"lr": rate}
        return plan | {"label_smoothing": 0.1, "beta2": 0.98, "cuda_graphs": False}

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        self.measure(train)
        # A translation must not run past the decoder's positions either.
        room = int((loan_of(self.codec).longest - _SPARE_POSITIONS) / self.length_ratio)
        self.longest_source.clamp_(min=_USUAL_SOURCE).clamp_(max=room)
        self.sample = (valid or train).take(np.arange(min(len(valid or train), _SAMPLE_ROWS)))
        self.load_pretrained()
        return train, valid

    @torch.no_grad()
    def load_pretrained(self) -> None:
        network, rows = pretrained_network(self.codec), torch.tensor(loan_of(self.codec).rows)
        # T5 shrinks its states before an output table that is also its input table.
        scale = network.config.d_model**-0.5 if getattr(network.config, "scale_decoder_outputs", False) else 1.0
        self.source_table.copy_(with_added(network.get_input_embeddings().weight, rows))
        self.target_table.copy_(with_added(network.get_output_embeddings().weight, rows) * scale)
        self.output_bias.zero_()
        if (bias := getattr(network, "final_logits_bias", None)) is not None:
            self.output_bias.copy_(torch.where(rows >= 0, bias[0, rows], bias.median()))
        for own, theirs in zip((self.encoder, self.decoder), stacks_of(network), strict=True):
            own.load_state_dict(theirs.state_dict())


def stacks_of(network: Any) -> tuple[Any, Any]:
    """Its encoder and decoder, without their tables."""
    stacks = network.get_encoder(), network.get_decoder()
    for stack in stacks:
        stack.embed_tokens = None
    return stacks


def with_added(table: Tensor, rows: Tensor) -> Tensor:
    """These `rows` of the table. For each -1, a random row that is spread as the others are."""
    taken, added = table[rows], rows < 0
    noise = torch.randn(int(added.sum()), table.shape[1], generator=torch.Generator().manual_seed(0))
    taken[added] = table.mean(0) + noise * table.std(0)
    return taken


class CachedDecoding:
    """Each beam is a row of the library's cache of keys and values."""

    def __init__(self, model: Seq2Seq, source: Tensor, beams: int) -> None:
        self._model, self._beams, self._cache = model, beams, None
        self._memory, self._real = (part.repeat_interleave(beams, 0) for part in model.encode(source))

    def step(self, tokens: Tensor) -> Tensor:
        out = self._model.decode(tokens.reshape(-1, 1), self._memory, self._real, cache=self._cache, use_cache=True)
        self._cache = out.cache
        return out.last_hidden_state.reshape(*tokens.shape, -1)

    def reorder(self, parents: Tensor) -> None:
        firsts = torch.arange(len(parents), device=parents.device)[:, None] * self._beams
        if self._cache is not None:
            self._cache.self_attention_cache.reorder_cache((firsts + parents).flatten())

    def keep(self, sentences: Tensor) -> None:
        rows = (sentences[:, None] * self._beams + torch.arange(self._beams, device=sentences.device)).flatten()
        self._memory, self._real = self._memory[rows], self._real[rows]
        if self._cache is not None:
            self._cache.reorder_cache(rows)


MODEL = Seq2Seq
