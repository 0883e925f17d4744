"""The network of a pretrained model, as the transformers library builds it."""

from typing import Any

import torch
from torch import nn

from textmill.errors import UserError
from textmill.pretrained.finding import find_pretrained
from textmill.runtime.codecs.borrowed import Borrowed, Loan
from textmill.runtime.codecs.codec import Codec, LabelCodec

_DROPOUTS = "dropout", "dropout_rate", "hidden_dropout_prob"
_ATTENTION_DROPOUTS = "attention_dropout", "attention_probs_dropout_prob"
_PLAIN_KEYS = "bert", "roberta", "xlm-roberta"
"""Families whose attention does nothing to a key but multiply it by the query."""
_UNUSED = ("pooler.",)
"""A checkpoint may lack these parts, since no kind calls them."""


def loan_of(codec: Codec) -> Loan:
    tokens = codec.columns.vocabulary if isinstance(codec, LabelCodec) else codec.inputs
    assert isinstance(tokens, Borrowed)
    return tokens.loan


def layers_of(network: Any) -> nn.ModuleList:
    """From the lowest up. A network with no plain stack of them counts as one layer."""
    count = getattr(network.config, "num_hidden_layers", None)
    stacks = (part for part in network.modules() if isinstance(part, nn.ModuleList) and len(part) == count)
    return next(stacks, nn.ModuleList([network]))


def empty_network(codec: Codec, dropout: float) -> Any:
    """Built from the codec alone, with its weights still to be loaded.

    Attention is computed plainly, since the gradient of torch's fused attention is several times slower on a CPU.
    """
    from transformers import AutoConfig
    from transformers.initialization import no_init_weights

    changes: dict[str, Any] = dict.fromkeys(_DROPOUTS, dropout) | dict.fromkeys(_ATTENTION_DROPOUTS, 0.0)
    try:
        config = AutoConfig.for_model(**loan_of(codec).network | changes, attn_implementation="eager")
    except ValueError as error:
        raise UserError(f"transformers cannot build {codec.tokenize.pretrained}: {str(error)[:200]}") from None
    with no_init_weights():
        return _auto_class(codec).from_config(config, dtype=torch.float32, trust_remote_code=False)


def pretrained_network(codec: Codec) -> Any:
    """With the weights of the very revision whose tokens the codec holds."""
    from safetensors import SafetensorError
    from transformers import logging

    name, revision = str(codec.tokenize.pretrained), codec.tokenize.revision
    model = find_pretrained(name, revision)
    if model.revision != revision:
        raise UserError(f"{name} has changed since its tokens were read; run `dvc repro`")
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    safe = {"use_safetensors": True, "trust_remote_code": False, "local_files_only": True}
    try:
        network, loading = _auto_class(codec).from_pretrained(
            model.download(), dtype=torch.float32, output_loading_info=True, **safe
        )
    except (OSError, RuntimeError, SafetensorError) as error:
        raise UserError(f"the weights of {name} cannot be read ({error})") from None
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(_UNUSED)):
        raise UserError(f"the weights of {name} do not fit its config.json: they lack {missing[0]}")
    if network.config.model_type in _PLAIN_KEYS:
        _drop_key_biases(network)
    return network


def _drop_key_biases(network: nn.Module) -> None:
    """Such a bias adds the same to all of a query's scores, so it does nothing but use up the digits of bfloat16."""
    for name, weight in network.named_parameters():
        if name.endswith("attention.self.key.bias"):
            nn.init.zeros_(weight)


def _auto_class(codec: Codec) -> Any:
    from transformers import AutoModel, AutoModelForSeq2SeqLM

    return AutoModelForSeq2SeqLM if codec.schema.task == "translation" else AutoModel
