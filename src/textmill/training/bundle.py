"""A trained model as a self-contained folder: its settings, weights and codec."""

import hashlib
from pathlib import Path

import safetensors.torch

from textmill.config import parse
from textmill.errors import UserError
from textmill.files import read_json, write_json
from textmill.text.codec import Codec
from textmill.training.kinds import model_class
from textmill.training.model import Model

FORMAT = 1
_INDEX = "bundle.json"


def save_bundle(model: Model, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    model.codec.save(folder, with_vectors=False)
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in model.state_dict().items()}
    (folder / "weights.safetensors").write_bytes(safetensors.torch.save(weights))
    files = {path.name: hash_files([path]) for path in sorted(folder.iterdir()) if path.name != _INDEX}
    write_json(folder / _INDEX, {"format": FORMAT, "model": model.config.model_dump(), "sha256": files})


def load_bundle(folder: Path) -> Model:
    """The model on the CPU, ready to predict."""
    if not (folder / _INDEX).is_file():
        raise UserError(f"no model in {folder}; train it with `dvc repro`, or fetch it with `dvc pull`")
    try:
        index = read_json(folder / _INDEX)
        if index["format"] > FORMAT:
            raise UserError(
                f"the model in {folder} has format {index['format']}; upgrade textmill, which reads {FORMAT}"
            )
        for name, digest in index["sha256"].items():
            if hash_files([folder / name]) != digest:
                raise ValueError(f"{name} has changed")
        kind = model_class(index["model"]["kind"])
    except (ValueError, KeyError, TypeError, AttributeError, FileNotFoundError) as error:
        raise UserError(f"the model in {folder} is damaged ({error}); restore it with `dvc checkout --force`") from None
    model = kind(parse(kind.Config, index["model"], "model"), Codec.load(folder))
    try:
        model.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
    except RuntimeError as error:
        raise UserError(f"the weights in {folder} do not fit the model's code; run `dvc repro`. {error}") from None
    return model.eval().requires_grad_(False)


def hash_files(paths: list[Path]) -> str:
    """The SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
