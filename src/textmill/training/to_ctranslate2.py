"""A translator as a CTranslate2 model."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from ctranslate2 import Translator as Runtime
from ctranslate2.specs import TransformerSpec

from textmill.models.base.translator import Translator
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.vocabulary import EOS, SOS, UNK
from textmill.training.agreement import agree, probe_pairs, rounding_harms, token_scores
from textmill.training.converting import position_table, translator_spec
from textmill.training.rounding import save_spec


@torch.no_grad()
def converts(model: Translator) -> bool:
    """Whether CTranslate2 gives the probabilities that `forward` does. It knows no edit of an architecture."""
    rows = probe_pairs(model)

    def converted() -> np.ndarray:
        with TemporaryDirectory() as scratch:
            write_ctranslate2(model, Path(scratch), by_ids=True)
            return _converted_scores(model, Path(scratch), rows)

    return agree(converted, token_scores(model, rows))


@torch.no_grad()
def write_for_bundle(model: Translator, folder: Path) -> None:
    """In 8-bit integers, unless those raise the loss on the model's `sample`, as some pretrained weights make them."""
    write_ctranslate2(model, folder, by_ids=True, rounded=True)
    if rounding_harms(model, lambda rows: _converted_scores(model, folder, rows)):
        write_ctranslate2(model, folder, by_ids=True)


def _converted_scores(model: Translator, folder: Path, rows: Examples) -> np.ndarray:
    results = Runtime(str(folder), intra_threads=torch.get_num_threads()).score_batch(
        [list(map(str, [*model.codec.inputs.before, *rows.inputs[row], EOS])) for row in range(len(rows))],
        [list(map(str, rows.targets[row])) for row in range(len(rows))],
        max_batch_size=8,
    )
    return np.concatenate([result.log_probs for result in results])


@torch.no_grad()
def write_ctranslate2(model: Translator, folder: Path, by_ids: bool = False, rounded: bool = False) -> None:
    """With `by_ids` a token is spelled as its id, and the caller ends each source with `<eos>`."""
    spec = translator_spec(model) if model.codec.tokenize.kind == "pretrained" else _transformer_spec(model)
    sides = model.codec.inputs, model.codec.targets
    source_tokens, target_tokens = (list(map(str, range(len(side)))) if by_ids else side.tokens for side in sides)
    spec.register_source_vocabulary(source_tokens)
    spec.register_target_vocabulary([target_tokens[index] for index in model.written().tolist()])
    spec.config.unk_token, spec.config.eos_token = target_tokens[UNK], target_tokens[EOS]
    spec.config.bos_token = spec.config.decoder_start_token = target_tokens[SOS]
    spec.config.add_source_eos = not by_ids
    save_spec(spec, folder, rounded)


def _transformer_spec(model: Any) -> Any:
    config = model.config
    spec = TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers), config.heads, pre_norm=True, alignment_heads=0
    )
    source_table = model.target_table if model.source_table is None else model.source_table
    spec.encoder.embeddings[0].weight = source_table.detach().numpy()
    written = model.written()
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = model.target_table[written].numpy()
    spec.decoder.projection.bias = model.output_bias[written].numpy()
    table = position_table(model)
    for side, layers, norm in (
        (spec.encoder, model.encoder, model.encoder_norm),
        (spec.decoder, model.decoder, model.decoder_norm),
    ):
        side.position_encodings.encodings = table
        _set_norm(side.layer_norm, norm)
        for target, layer in zip(side.layer, layers, strict=True):
            _set_sublayer(target.self_attention.layer_norm, target.self_attention.linear, layer.own)
            _set_sublayer(target.ffn.layer_norm, [target.ffn.linear_0, target.ffn.linear_1], layer.feed)
            if side is spec.decoder:
                query, memory, out = target.attention.linear
                _set_sublayer(target.attention.layer_norm, [query, out], layer.cross)
                memory.weight = layer.memory.weight.detach().numpy()
    return spec


def _set_sublayer(norm: Any, linears: list[Any], sublayer: Any) -> None:
    _set_norm(norm, sublayer.norm)
    linears[0].weight, linears[1].weight = sublayer.into.weight.detach().numpy(), sublayer.out.weight.detach().numpy()


def _set_norm(target: Any, norm: Any) -> None:
    target.gamma, target.beta = norm.weight.detach().numpy(), torch.zeros_like(norm.weight).numpy()
