"""Which runtime takes which model."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.files import replacing_dir
from textmill.inference.loading import load_predictor


def export_model(bundle: Path, out: Path, settings: Mapping[str, Any] | None = None) -> str:
    """Write the folder `out`, and return the name of its runtime. `settings` are a run's `evaluate` map."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is not an empty folder; name a new one")
    predictor: Any = load_predictor([bundle], settings, device="cpu")
    kind = predictor.models[0].config.kind
    if kind == "transformer":
        _require("ctranslate2", "ctranslate2")
        from textmill.export.to_ctranslate2 import write_ctranslate2 as write

        runtime = "CTranslate2"
    elif predictor.task == "classification" and kind != "ngram":
        _require("onnx", "onnx", "onnxscript")
        from textmill.export.to_onnx import write_onnx as write

        runtime = "ONNX Runtime"
    else:
        raise UserError(
            f"{kind} cannot be exported; transformer and the neural classifiers can. "
            "Serve it with `mlflow models serve`, or call `textmill.load`"
        )
    with replacing_dir(out.resolve()) as folder:
        write(predictor, folder)
    return runtime


def _require(extra: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise UserError(f"this export needs the extra [{extra}]; run `pip install {' '.join(packages)}`")
