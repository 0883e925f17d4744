"""An epoch of `multi30k-gru` beside one of the plain tutorial version: batch 128, float32, forcing 0.5, hidden 512."""

import argparse
import math
import random
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.translation_train import our_speed
from benchmarks.workspace import tensors
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS
from textmill.workspace.params import read_entry


class Tutorial(nn.Module):
    """The decoder is a Python loop that attends and projects to the vocabulary at each step."""

    def __init__(self, sources: int, targets: int, embedding: int = 256, hidden: int = 512) -> None:
        super().__init__()
        self.source, self.target = nn.Embedding(sources, embedding), nn.Embedding(targets, embedding)
        self.encoder, self.decoder = nn.GRU(embedding, hidden, bidirectional=True), nn.GRU(embedding, hidden)
        self.bridge, self.memory = nn.Linear(2 * hidden, hidden), nn.Linear(2 * hidden, hidden)
        self.output, self.dropout = nn.Linear(2 * hidden, targets), nn.Dropout(0.5)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        states, ends = self.encoder(self.dropout(self.source(source)))
        memory, state = self.memory(states).transpose(0, 1), self.bridge(torch.cat(list(ends), 1)).tanh()[None]
        token, logits = target[0], []
        for reference in target[1:]:
            _, state = self.decoder(self.dropout(self.target(token[None])), state)
            context = (state[0, :, None] @ memory.mT).softmax(2) @ memory
            logits.append(self.output(torch.cat([state[0], context[:, 0]], 1)))
            token = reference if random.random() < 0.5 else logits[-1].argmax(1)
        return torch.stack(logits)


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=12, help="of the tutorial's, scaled up to an epoch")
    count, run = parser.parse_args(argv).batches, read_entry("runs", "multi30k-gru")
    codec, train = tensors(run["dataset"])
    seconds = {"tutorial": _tutorial_epoch(codec, train, count)}  # First, as ours changes the allocator's settings.
    tokens = len(train.targets.values) + len(train)
    seconds["textmill"] = tokens / our_speed(codec, train, run["model"], run["train"], 100)
    seconds["textmill, forcing 0.5"] = tokens / our_speed(
        codec, train, run["model"], run["train"] | {"teacher_forcing": 0.5}, 40
    )
    seconds["tutorial, our allocator settings"] = _tutorial_epoch(codec, train, count // 2)
    shown = {name: round(value, 1) for name, value in seconds.items()}
    return {"ratio": round(seconds["tutorial"] / seconds["textmill"], 1), "epoch_seconds": shown}


def _tutorial_epoch(codec: Codec, train: Examples, count: int) -> float:
    def padded(ids: Ragged) -> Tensor:
        rows = [torch.tensor([SOS, *ids[row], EOS]) for row in range(len(ids))]
        return nn.utils.rnn.pad_sequence(rows, padding_value=PAD)

    model = Tutorial(len(codec.inputs), len(codec.targets))
    optimizer, seconds = torch.optim.Adam(model.parameters()), []
    for rows in np.random.default_rng(0).permutation(len(train))[: 128 * (count + 1)].reshape(-1, 128):
        started, batch = time.perf_counter(), train.take(rows)
        source, target = padded(batch.inputs), padded(batch.targets)
        optimizer.zero_grad()
        nn.functional.cross_entropy(
            model(source, target).flatten(0, 1), target[1:].flatten(), ignore_index=PAD
        ).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        seconds.append(time.perf_counter() - started)
    return float(np.mean(seconds[1:])) * math.ceil(len(train) / 128)
