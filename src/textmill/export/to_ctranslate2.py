"""A Transformer as a CTranslate2 model."""

from pathlib import Path
from typing import Any

import torch
from ctranslate2.specs import TransformerSpec

from textmill.text.vocabulary import EOS, SOS, SPECIALS, UNK
from textmill.translation.transformer import positions

_POSITIONS = 1024


def write_ctranslate2(predictor: Any, folder: Path) -> None:
    (model,) = predictor.models
    config, codec = model.config, model.codec
    spec = TransformerSpec.from_config((config.encoder_layers, config.decoder_layers), config.heads, pre_norm=True)
    source_table = model.target_table if model.source_table is None else model.source_table
    spec.encoder.embeddings[0].weight = source_table.numpy()
    written = model.written()
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = model.target_table[written].numpy()
    spec.decoder.projection.bias = model.output_bias[written].numpy()
    table = positions(max(_POSITIONS, 2 * codec.max_length), config.width, torch.float32, torch.device("cpu")).numpy()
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
                memory.weight = layer.memory.weight.numpy()
    spec.register_source_vocabulary(codec.inputs.tokens)
    spec.register_target_vocabulary([codec.targets.tokens[index] for index in written.tolist()])
    spec.config.unk_token, spec.config.eos_token = SPECIALS[UNK], SPECIALS[EOS]
    spec.config.bos_token = spec.config.decoder_start_token = SPECIALS[SOS]
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    codec.save(folder, with_vectors=False)


def _set_sublayer(norm: Any, linears: list[Any], sublayer: Any) -> None:
    _set_norm(norm, sublayer.norm)
    linears[0].weight, linears[1].weight = sublayer.into.weight.numpy(), sublayer.out.weight.numpy()


def _set_norm(target: Any, norm: Any) -> None:
    target.gamma, target.beta = norm.weight.numpy(), torch.zeros_like(norm.weight).numpy()
