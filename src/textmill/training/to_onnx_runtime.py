"""Giving a `transformer`'s bundle the graphs that predict for it, if they compute what the model does."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textmill.files import write_files
from textmill.models.base.translator import Translator
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.vocabulary import EOS
from textmill.runtime.onnx_session import FOLDER
from textmill.runtime.transformer import ENCODER, STEP, Network
from textmill.training.agreement import agree, probe_pairs, rounding_harms, token_scores
from textmill.training.graph_writer import Range, Ranges
from textmill.training.transformer_graphs import PROJECTION, column_tokens, encoder_graph, step_graph


@torch.no_grad()
def write_graphs(model: Translator, bundle: Path) -> bool:
    """In 8-bit integers, unless those raise the loss on the model's `sample`. They know no edit of the architecture."""
    made_up = probe_pairs(model)
    if not agree(lambda: _scores(_graphs(model, {}), model, made_up), token_scores(model, made_up)):
        return False
    # The other half of the sample shows what cutting down to these ranges does to new rows.
    half = [model.sample.take(np.arange(0, len(model.sample), 2))] if model.sample else []
    graphs = _graphs(model, _ranges(model, [made_up, *half]))
    if rounding_harms(model, lambda rows: _scores(graphs, model, rows)):
        graphs = _graphs(model, {})
    write_files(bundle / FOLDER, graphs)
    return True


def _graphs(model: Translator, ranges: Ranges) -> dict[str, bytes]:
    return {ENCODER: encoder_graph(model, ranges), STEP: step_graph(model, ranges)}


def _scores(graphs: dict[str, bytes], model: Translator, rows: Examples) -> np.ndarray:
    """As `token_scores` gives them."""
    network, found = Network(graphs[ENCODER], graphs[STEP]), []
    columns = {token: column for column, token in enumerate(column_tokens(model).tolist())}
    for row in range(len(rows)):
        log_p = network.follow(rows.inputs[row], rows.targets[row], "log_p")
        found.append(log_p[np.arange(len(log_p)), [columns[token] for token in (*rows.targets[row], EOS)]])
    return np.concatenate(found)


def _ranges(model: Translator, sets: Iterable[Examples]) -> Ranges:
    """What each matrix is given on these rows. At prediction, a larger number is cut down to that."""
    ranges: dict[object, Range] = {}

    def note(key: object, given: Tensor) -> None:
        so_far = ranges.get(key, Range(0, False))
        ranges[key] = Range(max(so_far.largest, float(given.abs().max())), so_far.signed or bool(given.min() < 0))

    def watch(linear: nn.Module, inputs: Any) -> None:
        note(linear, inputs[0])

    hooks = [module.register_forward_pre_hook(watch) for module in model.modules() if isinstance(module, nn.Linear)]
    for rows in sets:
        source = model.pad_source(rows.inputs)
        note(PROJECTION, model(source, model.previous_tokens(source, model.pad_target(rows.targets)))[0])
    for hook in hooks:
        hook.remove()
    return ranges
