"""Choosing how a model's weights are updated."""

import numpy as np
import torch

from textmill.models.base.hardware import Hardware
from textmill.models.base.model import Model, Stepper
from textmill.models.base.translator import Translator
from textmill.runtime.codecs.ragged import Examples
from textmill.tasks.settings import TrainConfig, TranslatorTraining
from textmill.training.graphs import GraphStepper
from textmill.training.step import GradientStepper, HalvedStepper

_WORTH_HALVING = 1 << 30  # Weights times a batch's tokens. Below this, the halves queue for the interpreter's lock.


def choose_stepper(model: Model, train: Examples, config: TrainConfig, hardware: Hardware) -> Stepper:
    """The model's own, or else the quickest that suits it."""
    if own := model.stepper(train, config, hardware):
        return own
    if isinstance(model, Translator) and isinstance(config, TranslatorTraining):
        static = config.forcing_at(0) == config.forcing_at(1) == 1 and config.optimizer in ("adamw", "adam", "muon")
        if hardware.device.type == "cuda" and config.cuda_graphs and static:
            return GraphStepper(model, train, config, hardware)
        if hardware.device.type == "cpu" and model.halve_batches and torch.get_num_threads() > 1:
            tokens = model.units(train) / len(model.batches(train, config, np.random.default_rng(0)))
            if tokens * sum(map(torch.numel, model.parameters())) >= _WORTH_HALVING:
                return HalvedStepper(model, train, config, hardware)
    return GradientStepper(model, train, config, hardware)
