"""A neural classifier as an ONNX graph from padded ids, or raw numbers, to calibrated probabilities."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from textmill.files import write_json
from textmill.text.vocabulary import PAD, UNK


class _Served(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        if model.codec.schema.numeric:
            self.register_buffer("mean", torch.tensor(model.codec.inputs.mean, dtype=torch.float64))
            self.register_buffer("deviation", torch.tensor(model.codec.inputs.scale, dtype=torch.float64))

    def forward(self, inputs: Tensor) -> Tensor:
        if self.model.codec.schema.numeric:
            scaled = (inputs - self.get_buffer("mean")) / self.get_buffer("deviation")
            inputs = torch.where(scaled.isnan(), 0.0, scaled).float()
        return (self.model.exported(inputs) * self.model.scale).softmax(1)


def write_onnx(predictor: Any, folder: Path) -> None:
    (model,) = predictor.models
    codec, free = model.codec, torch.export.Dim.DYNAMIC
    about: dict[str, Any] = {"labels": codec.targets.names}
    if predictor.settings.threshold is not None:
        about |= {"threshold": predictor.settings.threshold, "positive": predictor.labels[predictor.positive]}
    if codec.schema.numeric:
        example, shape = torch.zeros(3, len(codec.inputs), dtype=torch.float64), {0: free}
        about["features"] = codec.schema.inputs
    else:
        example, shape = torch.zeros(3, 40, dtype=torch.long), {0: free, 1: free}
        about |= {
            "tokenize": codec.tokenize.kind,
            "language": codec.tokenize.language,
            "lowercase": codec.vocab.lowercase,
        }
        about |= {"max_length": codec.max_length, "unknown": UNK, "padding": PAD, "ids": codec.inputs.ids}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter's own deprecations.
        torch.onnx.export(
            _Served(model).eval(),
            (example,),
            folder / "model.onnx",
            input_names=["inputs"],
            output_names=["probabilities"],
            dynamic_shapes=[shape],
            external_data=False,
            verbose=False,
        )
    write_json(folder / "inputs.json", about)
