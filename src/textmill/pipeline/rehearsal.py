"""Checking the settings that only the data can judge, against what the last `dvc repro` found.

With no earlier outputs there is no model to lose, and the stage that reads a setting reports it.
"""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from textmill.config import as_map, choose
from textmill.errors import UserError
from textmill.files import read_json
from textmill.runtime.bundle import OWN_CODE
from textmill.runtime.codecs.codec import Codec, load_codec
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.schema import Schema
from textmill.sources.fetch import fetch, parse_source
from textmill.workspace.code import Code
from textmill.workspace.layout import CODE, model_dir, run_dir, source_dir, tensors_dir, vocab_dir
from textmill.workspace.params import read_entry


def check_labels(entry: dict[str, Any], key: str) -> None:
    """The classes that a run names. One that the last fetch did not find may be new, so the source is read again."""
    weights = as_map(entry["train"], key).get("class_weights")
    named = {str(label): f"{key}.train.class_weights" for label in weights} if isinstance(weights, dict) else {}
    if (positive := as_map(entry["evaluate"], key).get("positive")) is not None:
        named[str(positive)] = f"{key}.evaluate.positive"
    if isinstance(thresholds := as_map(entry["evaluate"], key).get("threshold"), dict):
        named |= {str(label): f"{key}.evaluate.threshold" for label in thresholds}
    source = read_entry("datasets", entry["dataset"])["source"]
    summary = source_dir(source) / "summary.json"
    if named and summary.is_file() and named.keys() - read_json(summary)["splits"]["train"].get("classes", {}).keys():
        with TemporaryDirectory() as scratch:
            found = fetch(source, parse_source(source, read_entry("sources", source)), Path(scratch, source))
        for label, where in named.items():
            choose(label, found["splits"]["train"]["classes"], where)


def earlier_data(dataset: str, schema: Schema, tokens: str, vectors: str | None) -> tuple[Codec, Examples] | None:
    """The codec and training rows from which a model can be built as train will, if they are of the same kind."""
    if not (vocab_dir(dataset).is_dir() and tensors_dir(dataset, "train").is_dir()):
        return None
    codec = load_codec(vocab_dir(dataset))
    if (codec.schema, codec.tokenize.kind, codec.vocab.vectors) != (schema, tokens, vectors):
        return None
    return codec, Examples.load(tensors_dir(dataset, "train"))


def rehearse(run: str, kind: Any, codec: Codec, train: Examples) -> None:
    """Build the model. If a trained one is at stake, also try a new device, and the loss of edited code."""
    from textmill.models.base.hardware import choose_hardware
    from textmill.serving.modules import naming_the_line
    from textmill.training.fit import set_up

    key, record = f"runs.{run}", run_dir(run) / "run.json"
    with naming_the_line(CODE, key):
        model, config = set_up(kind, read_entry("runs", run), codec, train, key)
        if not record.is_file():
            return
        if config.device != read_json(record)["params"]["train"]["device"]:
            choose_hardware(config.device, key=f"{key}.train.device")
        saved, own = model_dir(run) / OWN_CODE, Code().add_kind(model.config.kind, CODE).own
        if model.uses_autograd and own != {
            name: (saved / name).read_bytes() for name in own if (saved / name).exists()
        }:
            with suppress(UserError):  # A setting may name a class that only the new data has.
                train, _ = model.prepare(train, train, config)
                model.loss(train.take(model.batches(train, config, np.random.default_rng(0))[0]), config, 0.0)
