"""Networks and their parts as CTranslate2 and ONNX Runtime take them."""

import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textmill.runtime.searching import longest_outputs, padded_widths

_POSITIONS = 1024


def position_table(model: Any) -> np.ndarray:
    """What a `transformer` adds at each position, as far as any padded source or any translation reaches."""
    longest = np.array(model.codec.max_length)
    count = max(_POSITIONS, int(padded_widths(longest)), int(longest_outputs(longest, model.length_ratio.item())))
    return np.asarray(model.place(torch.zeros(count, model.config.width), 0, count))


def translator_spec(model: Any) -> Any:
    """CTranslate2's loaders read a model of the transformers library, so they are shown the parts laid out as one."""
    from ctranslate2.converters.transformers import _MODEL_LOADERS

    stacks, config = {"encoder": model.encoder, "decoder": model.decoder}, model.encoder.config
    # Marian's own loader would drop the table's last row. BART's, with these settings, computes the same network.
    loader = _MODEL_LOADERS["BartConfig" if config.model_type == "marian" else type(config).__name__]
    settings = {"normalize_before": False, "normalize_embedding": False, "scale_decoder_outputs": False}
    shown = SimpleNamespace(
        config=SimpleNamespace(**config.to_dict() | settings),
        model=SimpleNamespace(**stacks),
        lm_head=SimpleNamespace(weight=model.target_table, bias=model.output_bias),
        **stacks,
    )
    shown.config.tie_word_embeddings = False
    try:
        for stack in stacks.values():
            stack.embed_tokens = nn.Embedding.from_pretrained(model.source_table)
        return loader.get_model_spec(shown)
    finally:
        for stack in stacks.values():
            stack.embed_tokens = None


def encoder_spec(network: Any) -> Any:
    from ctranslate2.converters.transformers import _MODEL_LOADERS

    family = type(network.config).__name__.replace("XLMRoberta", "Roberta")
    spec = _MODEL_LOADERS[family].get_model_spec(network)
    spec.register_vocabulary(list(map(str, range(network.config.vocab_size))))
    spec.config.unk_token, spec.config.layer_norm_epsilon = "0", getattr(network.config, "layer_norm_eps", 1e-12)
    return spec


class _States(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor) -> Tensor:
        return self.network(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state


def write_encoder_graph(network: nn.Module, example: Tensor, path: Path) -> None:
    """By tracing, which takes seconds where torch's newer exporter takes most of a minute."""
    path.parent.mkdir()
    with warnings.catch_warnings(action="ignore"):
        shapes = {"ids": {0: "windows", 1: "length"}}
        torch.onnx.export(
            _States(network).eval(), (example,), str(path), input_names=["ids"], dynamic_axes=shapes, dynamo=False
        )
