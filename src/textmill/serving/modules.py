"""From a kind's name to its class, and from a bundle to its torch module."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import safetensors.torch

from textmill.config import choose, parse
from textmill.errors import UserError
from textmill.kernels.accelerate import accelerate
from textmill.models.base.classifier import Classifier
from textmill.models.base.model import Model
from textmill.models.base.pretrained import PretrainedClassifier
from textmill.models.base.translator import Translator
from textmill.runtime.bundle import WEIGHTS, Bundle
from textmill.runtime.codecs.codec import Codec, load_codec
from textmill.runtime.kinds import BUILT_IN, built_in_file, own_kinds
from textmill.runtime.own_code import LIBRARY, import_own
from textmill.runtime.partner import open_partner


def model_class(kind: object, code: Path | None = None, key: str = "model.kind") -> type[Model]:
    """A kind in `code/models/` takes the place of a built-in one of the same name."""
    own = own_kinds(code) if code else {}
    name = choose(kind, {**BUILT_IN, **own}, key)
    if code is None or name not in own:
        return import_module(f"{LIBRARY}.models.{built_in_file(name).stem}").MODEL
    with naming_the_line(code, own[name]):
        found = import_own(code, own[name]).MODEL
    if not (isinstance(found, type) and issubclass(found, Classifier | Translator) and hasattr(found, "reads")):
        raise UserError(f"{own[name]}: MODEL must be a subclass of Translator, or of Classifier that sets `reads`")
    return found


@contextmanager
def naming_the_line(code: Path, otherwise: object) -> Iterator[None]:
    """Whatever the user's `code` raises becomes one message."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if str(code.resolve()) in frame.filename]
        where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else otherwise
        raise UserError(f"{where}: {type(error).__name__}: {error}") from error


def build_model(kind: type[Model], settings: object, codec: Codec, key: str = "model") -> Model:
    model = kind(parse(kind.Config, settings, key), codec)
    accelerate(model)
    return model


def load_model(bundle: Bundle) -> Model:
    """On the CPU, ready to predict."""
    kind = model_class(bundle.kind, bundle.own_code)
    model = build_model(kind, kind.Config.unstated | bundle.settings, load_codec(bundle.folder))
    try:
        model.load_state_dict(safetensors.torch.load_file(bundle.folder / WEIGHTS))
    except RuntimeError as error:
        raise UserError(
            f"the weights in {bundle.folder} do not fit the model's code; run `dvc repro`. {error}"
        ) from None
    if isinstance(model, PretrainedClassifier):
        model.partner = open_partner(bundle.folder, model.codec)
    return model.eval().requires_grad_(False)
