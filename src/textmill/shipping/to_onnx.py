"""A neural classifier as an ONNX graph from padded ids, or raw numbers, to calibrated probabilities."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from textmill.errors import UserError
from textmill.files import write_json
from textmill.kernels.accelerate import restatement
from textmill.models.base.classifier import Classifier
from textmill.runtime.codecs.numbers import FARTHEST, Scaler
from textmill.runtime.codecs.vocabulary import Vocabulary
from textmill.runtime.label_sets import LabelSetPredictor
from textmill.runtime.labelling import Labeller, LabelPredictor
from textmill.training.agreement import agree, probe


class _Served(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model, found = model, restatement(model)
        self.for_onnx = found.for_onnx if found else None

    def forward(self, inputs: Tensor) -> Tensor:
        if isinstance(scaler := self.model.codec.inputs, Scaler):
            scaled = (inputs - inputs.new_tensor(scaler.mean)) / inputs.new_tensor(scaler.scale)
            columns = np.arange(len(scaler))
            constant, ticks = (torch.from_numpy(np.isin(columns, some)) for some in (scaler.constant, scaler.ticks))
            scaled = torch.where(scaled.isnan() | constant, 0.0, scaled).float().clamp(-FARTHEST, FARTHEST)
            inputs = torch.where(ticks, torch.where(inputs.isnan() | (inputs == 0), -1.0, 1.0), scaled)
        logits = self.for_onnx(self.model, inputs) if self.for_onnx else self.model(inputs)
        logits = logits * self.model.scale
        return (logits + self.model.shift).sigmoid() if self.model.of_sets else logits.softmax(1)


def write_onnx(model: Classifier, predictor: Labeller, folder: Path) -> None:
    codec, free, rows = model.codec, torch.export.Dim.DYNAMIC, probe(model.codec)
    about: dict[str, Any] = {"labels": codec.targets.names}
    if isinstance(predictor, LabelSetPredictor):
        about["thresholds"] = predictor.thresholds.tolist()
    elif isinstance(predictor, LabelPredictor) and predictor.settings.threshold is not None:
        about |= {"threshold": predictor.settings.threshold, "positive": predictor.labels[predictor.positive]}
    if predictor.shortfall:
        raise UserError(predictor.shortfall)
    if predictor.cutoff:
        about["least_probability"] = predictor.cutoff  # Below it, the caller gives no answer.
    example, side = codec.inputs.stacked(rows), codec.inputs
    if isinstance(side, Scaler):
        example, shape = example * np.array(side.scale) + side.mean, {0: free}
        rows = side.encode([",".join(map(str, row)) for row in example])
        about["features"] = codec.schema.inputs
    else:
        assert isinstance(side, Vocabulary)
        shape = {0: free, 1: free}
        about |= {
            "tokenize": codec.tokenize.kind,
            "language": codec.tokenize.language,
            "lowercase": codec.vocab.lowercase,
        }
        about |= {"max_length": codec.max_length, "unknown": side.unknown, "padding": side.padding, "ids": side.ids}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter's own deprecations.
        torch.onnx.export(
            _Served(model).eval(),
            (torch.from_numpy(example),),
            folder / "model.onnx",
            input_names=["inputs"],
            output_names=["probabilities"],
            dynamic_shapes=[shape],
            external_data=False,
            verbose=False,
        )
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    if not agree(lambda: session.run(None, {"inputs": example})[0], model.probabilities(rows)):
        raise UserError(
            f"the ONNX graph of {model.config.kind}'s `forward` differs from the model, so it is not exported"
        )
    write_json(folder / "inputs.json", about)
