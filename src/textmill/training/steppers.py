"""Choosing how a model's weights are updated."""

import sys
from functools import partial

import numpy as np
import torch

from textmill.models.base.hardware import Hardware
from textmill.models.base.model import Model, Stepper
from textmill.models.base.translator import Translator
from textmill.runtime.codecs.ragged import Examples
from textmill.tasks.settings import TrainConfig, TranslatorTraining
from textmill.training.graphs import GraphStepper
from textmill.training.rehearsing import walk
from textmill.training.step import GradientStepper, HalvedStepper

_WORTH_HALVING = 1 << 30  # Weights times a batch's tokens. Below this, the halves queue for the interpreter's lock.
_TRIED_STEPS, _TRIED_RATE = 3, 0.1


def choose_stepper(model: Model, train: Examples, config: TrainConfig, hardware: Hardware) -> Stepper:
    """The model's own, or else the quickest that suits it."""
    if own := model.stepper(train, config, hardware):
        return own
    if isinstance(model, Translator) and isinstance(config, TranslatorTraining):
        static = config.forcing_at(0) == config.forcing_at(1) == 1 and config.optimizer in ("adamw", "adam", "muon")
        if hardware.device.type == "cuda" and config.cuda_graphs and static:
            return checked_graphs(model, train, config, hardware)
        if hardware.device.type == "cpu" and model.halve_batches and torch.get_num_threads() > 1:
            tokens = model.units(train) / len(model.batches(train, config, np.random.default_rng(0)))
            if tokens * sum(map(torch.numel, model.parameters())) >= _WORTH_HALVING:
                return HalvedStepper(model, train, config, hardware)
    return GradientStepper(model, train, config, hardware)


def checked_graphs(model: Translator, train: Examples, config: TranslatorTraining, hardware: Hardware) -> Stepper:
    """The plain stepper, with a message, unless the graphs can be recorded and take the steps that it takes.

    Padding changes which numbers dropout draws. So the padded step is held to the plain one without dropout, and
    then its graph is held to the padded step with dropout.
    """
    plain = GradientStepper(model, train, config, hardware)
    batches = model.batches(train, config, np.random.default_rng(0))[:_TRIED_STEPS]
    tried = partial(walk, model, batches=batches, rate=_TRIED_RATE * config.lr)
    try:
        graphs = GraphStepper(model, train, config, hardware)
        padded = partial(graphs.step, replay=False)
        if not tried(graphs, padded, dropout=False).is_like(tried(plain, plain.step, dropout=False)):
            cause = "their padded step differs from the plain one"
        elif not tried(graphs, graphs.step, dropout=True).is_like(tried(graphs, padded, dropout=True)):
            cause = "a replayed step differs from a real one"
        else:
            return graphs
    except Exception as error:  # It may run the user's code, or out of memory.
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    print(f"warning: CUDA graphs do not suit this model ({cause}), so it trains without them.", file=sys.stderr)
    return plain
