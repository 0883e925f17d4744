"""A model in another runtime's own format. An export that would answer differently is refused."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from textmill.errors import UserError
from textmill.files import filling_new_dir
from textmill.models.base.classifier import Classifier
from textmill.models.base.translator import Translator
from textmill.runtime.bundle import Bundle
from textmill.serving.loading import labeller
from textmill.serving.modules import load_model

_INSTEAD = "`textmill package` takes any model"


def export_model(bundle: Bundle, out: Path, settings: Mapping[str, object] | None = None) -> str:
    """Write the folder `out`, and return the name of its runtime. `settings` are a run's `evaluate` map."""
    model = load_model(bundle)
    if model.codec.schema.tabbed:
        raise UserError(f"a model of several texts, or of categories, cannot be exported; {_INSTEAD}")
    with filling_new_dir(out) as folder:
        if isinstance(model, Translator) and hasattr(model, "place"):
            from textmill.training.to_ctranslate2 import converts, write_ctranslate2

            if not converts(model):
                raise UserError(
                    f"CTranslate2 does not compute what {bundle.kind} does, so it is not exported; {_INSTEAD}"
                )
            write_ctranslate2(model, folder)
            model.codec.save(folder)
            return "CTranslate2"
        if isinstance(model, Classifier) and model.uses_autograd and model.codec.tokenize.kind != "pretrained":
            if not find_spec("onnxscript"):
                raise UserError("this export needs the extra [onnx]; run `pip install onnxscript`")
            from textmill.shipping.to_onnx import write_onnx

            write_onnx(model, labeller(model.codec, [model], settings, "evaluate", [bundle.folder]), folder)
            return "ONNX Runtime"
        raise UserError(
            f"{bundle.kind} cannot be exported; transformer and the neural classifiers from scratch can. {_INSTEAD}"
        )
