"""Where each stage's outputs live, relative to the project. `dvc.yaml` spells the same paths."""

from pathlib import Path

SPLITS = ("train", "valid", "test")
VECTORS = Path("data/vectors")
CODE = Path("src")
"""The user's own code. Their kinds are in its `models/`."""
FINGERPRINTS = Path("artifacts/code")
ORIGINALS = Path("artifacts/originals")
"""DVC's copy of the user's files in `data/`."""
PARAMS_LOCK = Path(".dvc/tmp/textmill-add.lock")
"""Held while a command changes `params.yaml`."""


def source_dir(source: str) -> Path:
    """From fetch: `SPLIT.parquet`, `schema.json` and `summary.json`."""
    return Path("artifacts/sources", source)


def tokens_dir(dataset: str) -> Path:
    """From tokenize: `SPLIT.parquet`, `schema.json`, `summary.json` and `tokenizer.json`."""
    return Path("artifacts/datasets", dataset, "tokens")


def vocab_dir(dataset: str) -> Path:
    """From vocab: the codec between text and ids."""
    return Path("artifacts/datasets", dataset, "vocab")


def tensors_dir(dataset: str, split: str) -> Path:
    """From numericalize: one split as flat arrays."""
    return Path("artifacts/datasets", dataset, "tensors", split)


def run_dir(run: str) -> Path:
    """From train: `model/` and `run.json`."""
    return Path("artifacts/runs", run)


def model_dir(run: str) -> Path:
    """The self-contained model bundle."""
    return run_dir(run) / "model"


def results_dir(name: str) -> Path:
    """What people read about a run or a dataset."""
    return Path("results", name)


def tuning_dir(run: str) -> Path:
    """From `textmill tune`: a folder for each search. No stage reads it."""
    return Path("artifacts/tuning", run)
