"""A trained model as a self-contained folder: its settings, weights and codec."""

from pathlib import Path

import safetensors.torch

from textmill.config import parse
from textmill.errors import UserError
from textmill.files import hash_files, write_json
from textmill.text.codec import Codec
from textmill.training.index import FORMAT, INDEX, read_index
from textmill.training.kinds import model_class
from textmill.training.model import Model


def save_bundle(model: Model, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    model.codec.save(folder, with_vectors=False)
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in model.state_dict().items()}
    (folder / "weights.safetensors").write_bytes(safetensors.torch.save(weights))
    files = {path.name: hash_files(path) for path in sorted(folder.iterdir()) if path.name != INDEX}
    write_json(folder / INDEX, {"format": FORMAT, "model": model.config.model_dump(), "sha256": files})


def load_bundle(folder: Path) -> Model:
    """The model on the CPU, ready to predict."""
    index = read_index(folder)
    kind = model_class(index["model"].get("kind"))
    model = kind(parse(kind.Config, index["model"], "model"), Codec.load(folder))
    try:
        model.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
    except RuntimeError as error:
        raise UserError(f"the weights in {folder} do not fit the model's code; run `dvc repro`. {error}") from None
    return model.eval().requires_grad_(False)
