"""Writing a fitted model as a bundle, for the quickest runtime that gives its answers."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from textmill.files import hash_files, write_files, write_json
from textmill.models.base.model import Model
from textmill.models.base.pretrained import PretrainedClassifier
from textmill.models.base.translator import Translator
from textmill.runtime.bundle import FORMAT, INDEX, OWN_CODE, WEIGHTS
from textmill.runtime.ngram.scoring import NgramEngine
from textmill.runtime.partner import PARTNER
from textmill.training.agreement import agree, decodes_as_forward, probe


def save_bundle(model: Model, folder: Path, own_code: Mapping[str, bytes] = {}) -> None:
    """`own_code` holds the files of a user's own kind, by their paths in `src/`."""
    model.cpu().eval().codec.save(folder, with_vectors=False)
    weights = {name: tensor.detach().contiguous() for name, tensor in model.state_dict().items()}
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
    write_files(folder, model.extra_files())
    write_files(folder / OWN_CODE, own_code)
    if isinstance(model, PretrainedClassifier) and model.partner and isinstance(model.partner.engine, Model):
        save_bundle(model.partner.engine, folder / PARTNER)
    with torch.no_grad():
        runtime = _choose_runtime(model, folder)
    if runtime == "torch-uncached":
        print("warning: the model's `start` disagrees with its `forward`, so it decodes slowly.", file=sys.stderr)
    elif runtime == "torch" != model.runtime:
        print("The quicker runtime does not give this model's answers, so it predicts with torch.")
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / INDEX)
    hashes = {path.relative_to(folder).as_posix(): hash_files(path) for path in files}
    write_json(
        folder / INDEX, {"format": FORMAT, "model": model.config.model_dump(), "runtime": runtime, "sha256": hashes}
    )


def _choose_runtime(model: Model, folder: Path) -> str:
    if isinstance(model, Translator):
        if not decodes_as_forward(model):  # Even beside CTranslate2, an ensemble or a GPU would use `start`.
            return "torch-uncached"
        if model.runtime == "transformer":
            from textmill.training.to_onnx_runtime import write_graphs

            if write_graphs(model, folder):
                return "transformer"
        if model.runtime == "ctranslate2":
            from textmill.runtime.ctranslate import FOLDER
            from textmill.training.to_ctranslate2 import converts, write_for_bundle

            if converts(model):
                write_for_bundle(model, folder / FOLDER)
                return "ctranslate2"
    if model.runtime == "encoder":
        from textmill.training.encoder_runtime import write_encoder_runtime

        return write_encoder_runtime(model, folder)
    return "ngram" if model.runtime == "ngram" and _scores_as_ngram(model, folder) else "torch"


def _scores_as_ngram(model: Any, folder: Path) -> bool:
    """The slots are compared too, since made-up texts meet few of the features that a small training has found."""
    inputs = probe(model.codec)

    def by_runtime() -> np.ndarray:
        engine = NgramEngine(folder, model.codec, model.config.model_dump())
        same_slots = np.array_equal(engine.features.hasher(inputs).values, model.features.hasher(inputs).values)
        return engine.probabilities(inputs) if same_slots else np.empty(0)

    return agree(by_runtime, model.probabilities(inputs), 1e-5)
