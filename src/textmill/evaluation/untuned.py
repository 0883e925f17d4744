"""A pretrained translator as it was before it saw the user's pairs."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textmill.runtime.bundle import Bundle, open_bundle
from textmill.runtime.predictor import Predictor
from textmill.serving.loading import load_predictor
from textmill.serving.modules import load_model
from textmill.training.saving import save_bundle
from textmill.workspace.code import Code


def untuned_predictor(bundle: Bundle, settings: dict[str, object]) -> Predictor:
    """It searches and keeps spans as the tuned one does, so the two differ only in their weights."""
    model: Any = load_model(bundle)
    model.load_pretrained()
    with TemporaryDirectory() as scratch:
        save_bundle(model, Path(scratch), Code().add_kind(bundle.kind, bundle.own_code).own)
        return load_predictor([open_bundle(Path(scratch))], settings)
