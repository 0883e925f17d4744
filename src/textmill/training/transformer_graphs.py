"""A `transformer` as two ONNX graphs: its encoder, and one step of its decoder."""

from typing import Any

import numpy as np
import torch

from textmill.models.base.projection import BLOCK
from textmill.runtime.codecs.vocabulary import EOS, UNK
from textmill.training.converting import position_table
from textmill.training.graph_writer import FLOAT, INTEGER, GraphWriter, Ranges

PROJECTION = "projection"
"""The key of the output projection among the ranges, since that is no module."""
_FILLER = -1


def encoder_graph(model: Any, ranges: Ranges) -> bytes:
    """From `ids` (sentences, length) and the `mask` of their padding to each decoder layer's keys and values."""
    graph = _TransformerWriter(model, ranges)
    ids, mask = graph.input("ids", INTEGER, [None] * 2), graph.input("mask", FLOAT, [None] * 4)
    places = graph.node("Slice", position_table(model), [0], graph.node("Shape", ids, start=1))
    x = graph.node("Add", graph.embed(ids, source=True), places)
    for layer in model.encoder:
        query, key, value = graph.split(graph.enter(x, layer.own), 3)
        x = graph.leave(x, graph.attend(query, key, value, mask)[0], layer.own)
        x = graph.feed_forward(x, layer.feed)
    x = graph.norm(x, model.encoder_norm)
    for index, layer in enumerate(model.decoder):
        key, value = graph.split(graph.linear(x, layer.memory), 2)
        graph.output(f"source_key_{index}", key)
        graph.output(f"source_value_{index}", value)
    return graph.finished()


def step_graph(model: Any, ranges: Ranges) -> bytes:
    """It has a row for each beam that is alive, and takes the encoder's results and these inputs:

    - `tokens` (rows), which stand at `position`.
    - `parents` (rows): which row of each `past_` each row continues. Each `next_past_` has this step added.
    - `rows` (sentences, beams): each beam's row. `places` (rows) is the other way round, counted along that table.
    - `count`: how many of its likeliest next tokens each row gives.
    """
    graph, width, heads = _TransformerWriter(model, ranges), model.config.width, model.config.heads
    tokens, position, parents, places, count = (
        graph.input(name, INTEGER, [None]) for name in ("tokens", "position", "parents", "places", "count")
    )
    rows, mask = graph.input("rows", INTEGER, [None] * 2), graph.input("mask", FLOAT, [None] * 4)
    x = graph.node("Add", graph.embed(tokens), graph.node("Gather", position_table(model), position))
    for index, layer in enumerate(model.decoder):
        names = f"past_key_{index}", f"past_value_{index}"
        pasts = [graph.input(name, FLOAT, [None, heads, None, width // heads]) for name in names]
        pasts = [graph.node("Gather", past, parents) for past in pasts]
        query, key, value = graph.split(graph.node("Unsqueeze", graph.enter(x, layer.own), [1]), 3)
        context, *longer = graph.attend(query, key, value, "", *pasts, results=3)
        for name, past in zip(names, longer, strict=True):
            graph.output(f"next_{name}", past)
        x = graph.leave(x, graph.node("Reshape", context, [-1, width]), layer.own)

        # A sentence's beams attend to it together, so that its keys and values need no copy for each.
        query = graph.node("Gather", graph.enter(x, layer.cross), rows)
        key, value = (graph.input(f"source_{part}_{index}", FLOAT, [None, None, width]) for part in ("key", "value"))
        context, *_, weights = graph.attend(query, key, value, mask, results=4)
        x = graph.leave(x, graph.node("Gather", graph.node("Reshape", context, [-1, width]), places), layer.cross)
        x = graph.feed_forward(x, layer.feed)
    graph.output("attention", weights)
    log_p = graph.project(graph.norm(x, model.decoder_norm))
    graph.output("log_p", log_p)
    graph.output("at_end", graph.node("Gather", log_p, column_tokens(model).tolist().index(EOS), axis=1))
    for name, best in zip(("best_log_p", "best_tokens"), graph.likeliest(log_p, count), strict=True):
        graph.output(name, best)
    return graph.finished()


def column_tokens(model: Any) -> np.ndarray:
    """The token of each column of `log_p`, in whole blocks. The last block holds those that continue no beam."""
    written = model.written().numpy()
    continues = (written > EOS) | ((written == UNK) & (model.codec.tokenize.kind == "words"))
    parts = written[continues], written[~continues]
    return np.concatenate([np.append(part, [_FILLER] * (BLOCK - len(part) % BLOCK)) for part in parts])


class _TransformerWriter(GraphWriter):
    def __init__(self, model: Any, ranges: Ranges) -> None:
        super().__init__()
        self._model, self._ranges = model, ranges

    def embed(self, ids: str, source: bool = False) -> str:
        side = self._model.codec.inputs if source else self._model.codec.targets
        table = self._model.embed(torch.arange(len(side)), source)
        return self.node("Cast", self.node("Gather", table.half() if self._ranges else table, ids), to=FLOAT)

    def norm(self, x: str, norm: Any) -> str:
        return self.node("LayerNormalization", x, norm.weight, epsilon=norm.eps)

    def linear(self, x: str, linear: Any) -> str:
        return self.product(x, linear.weight.detach().numpy(), self._ranges.get(linear))

    def enter(self, x: str, sublayer: Any) -> str:
        return self.linear(self.norm(x, sublayer.norm), sublayer.into)

    def leave(self, x: str, inner: str, sublayer: Any) -> str:
        return self.node("Add", x, self.linear(inner, sublayer.out))

    def feed_forward(self, x: str, sublayer: Any) -> str:
        return self.leave(x, self.node("Relu", self.enter(x, sublayer)), sublayer)

    def split(self, x: str, parts: int) -> list[str]:
        return self.node_of(parts, "Split", x, axis=-1, num_outputs=parts)

    def attend(self, *inputs: str, results: int = 1) -> list[str]:
        """The results are the context, the keys and values with their past, and the weights."""
        heads, after_softmax = self._model.config.heads, 3
        return self.node_of(
            results, "Attention", *inputs, q_num_heads=heads, kv_num_heads=heads, qk_matmul_output_mode=after_softmax
        )

    def project(self, hidden: str) -> str:
        """The log-probabilities of `column_tokens`."""
        tokens = column_tokens(self._model)
        weight, bias = (part.detach().numpy()[tokens] for part in (self._model.target_table, self._model.output_bias))
        bias[tokens == _FILLER] = -np.inf
        return self.node("LogSoftmax", self.product(hidden, weight, self._ranges.get(PROJECTION), bias))

    def likeliest(self, log_p: str, count: str) -> tuple[str, str]:
        """The best values and their tokens. They lie in the blocks with the best maxima, so only those are searched."""
        tokens = column_tokens(self._model).reshape(-1, BLOCK)
        blocks, searched = self.node("Reshape", log_p, [0, -1, BLOCK]), len(tokens) - 1
        maxima = self.node("Slice", self.node("ReduceMax", blocks, [2], keepdims=0), [0], [searched], [1])
        _, best_blocks = self.node_of(2, "TopK", maxima, self.node("Min", count, [searched]))
        candidates = self.node("GatherND", blocks, self.node("Unsqueeze", best_blocks, [2]), batch_dims=1)
        best, at = self.node_of(
            2, "TopK", self.node("Flatten", candidates), self.node("Min", count, [searched * BLOCK])
        )
        their_tokens = self.node("Flatten", self.node("Gather", tokens.clip(0), best_blocks))
        return best, self.node("GatherElements", their_tokens, at, axis=1)
