"""What every classifier shares: the label loss, class weights, validation and calibrated probabilities."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from textmill.config import choose
from textmill.models.base.mixing import Mixing, fit_mixing
from textmill.models.base.model import Model
from textmill.models.base.objectives import EachLabel, Objective, OneClass, summed_loss
from textmill.runtime.abstaining import Tradeoff
from textmill.runtime.batching import length_batches, shuffled_batches
from textmill.runtime.calibration import calibrated
from textmill.runtime.codecs.codec import Codec, LabelCodec
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.thresholds import EVEN, choose_thresholds, set_probability, thresholds_file
from textmill.tasks.settings import ClassifierTraining, TrainConfig

Size = Annotated[int, Field(ge=1, le=16_384)]
"""The width of a layer."""
_MOST_VALID_LOGITS = 20_000_000


class Classifier(Model):
    """A subclass gives `forward`, from a batch of padded ids or of numbers to (rows, classes) logits.

    Where a row has a set of labels, each label is a class here, and its logit stands alone.
    """

    task = "classification"
    Training: ClassVar[type[TrainConfig]] = ClassifierTraining
    tokens_at_once: ClassVar[int] = 16_384
    """Bounds the memory of a prediction."""
    codec: LabelCodec
    scale: Tensor
    """Calibration multiplies the logits by this, the inverse of a temperature."""
    shift: Tensor
    """Only for sets, where it is added after a `scale` for each label."""
    class_weights: Tensor
    held_out: Tradeoff | None = None
    """How its answers fared on the validation rows, before it learned any of them."""

    def __init__(self, config: Any, codec: Codec) -> None:
        super().__init__(config, codec)
        self.classes, self.of_sets = len(codec.targets), codec.schema.task == "multilabel"
        self.register_buffer("scale", torch.ones(self.classes if self.of_sets else ()))
        if self.of_sets:
            self.register_buffer("shift", torch.zeros(self.classes))
            self.thresholds = np.full(self.classes, EVEN)
        self.register_buffer("class_weights", torch.ones(self.classes), persistent=False)

    @torch.inference_mode()
    def probabilities(self, inputs: Ragged) -> np.ndarray:
        """(rows, classes), calibrated."""
        return calibrated(self.all_logits(inputs), self._calibration())

    def _calibration(self) -> dict[str, np.ndarray]:
        return {name: self.get_buffer(name).cpu().numpy() for name in ["scale"] + ["shift"] * self.of_sets}

    def stages(self, inputs: Ragged) -> dict[str, np.ndarray]:
        """The inputs as the model's layers see them, by title, for a model that has something to show."""
        return {}

    def as_tensor(self, inputs: Ragged) -> Tensor:
        """What `forward` takes."""
        return torch.from_numpy(self.codec.inputs.stacked(inputs)).to(self.device)

    def logits(self, inputs: Ragged) -> Tensor:
        """`forward` on one batch of rows."""
        return self(self.as_tensor(inputs))

    @torch.no_grad()
    def all_logits(self, inputs: Ragged) -> np.ndarray:
        """Of any number of rows, taken in batches of near-equal length."""
        table = np.empty((len(inputs), self.classes), np.float32)
        order = np.argsort(inputs.lengths, kind="stable")
        for rows in length_batches(order, inputs.lengths, 4096, self.tokens_at_once):
            table[rows] = self.logits(inputs.take(rows)).float().cpu().numpy()
        return table

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        counts = np.bincount(train.targets.values, minlength=self.classes)
        weights = np.ones(self.classes)
        if config.class_weights == "balanced":
            weights /= np.maximum(counts, 1)
        elif config.class_weights != "none":
            for label, weight in config.class_weights.items():
                weights[self.codec.targets.ids[choose(label, self.codec.targets.names, "train.class_weights")]] = weight
        self.class_weights.copy_(torch.from_numpy(weights * counts.sum() / (weights @ counts)))  # A mean row weighs 1.
        most = max(1, _MOST_VALID_LOGITS // self.classes)
        if len(valid) > most:
            valid = valid.take(np.sort(np.random.default_rng(0).choice(len(valid), most, replace=False)))
        return train, valid

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> Sequence[Any]:
        """Random rows, in batches of near-equal size, so that no small last batch takes a full step."""
        if config.batch_tokens:
            return shuffled_batches(
                [train.inputs.lengths], train.inputs.lengths, config.batch_size, config.batch_tokens, rng
            )
        return np.array_split(rng.permutation(len(train)), math.ceil(len(train) / (config.batch_size or 64)))

    def loss(self, batch: Examples, config: Any, progress: float) -> Tensor:
        return self.loss_of(self.logits(batch.inputs).float(), self.wanted(batch), config.label_smoothing)

    def wanted(self, batch: Examples) -> Tensor:
        """Each row's class, or (rows, classes) that are true for the labels of its set."""
        return torch.from_numpy(self.codec.targets.stacked(batch.targets)).to(self.device)

    def loss_of(self, logits: Tensor, wanted: Tensor, smoothing: float = 0.0) -> Tensor:
        """The sum over the rows."""
        return summed_loss(logits, wanted, self.class_weights, smoothing)

    def objective(self, valid: Examples) -> Objective:
        if self.of_sets:
            return EachLabel(self.codec.targets.stacked(valid.targets))
        return OneClass(valid.targets, self.class_weights.cpu().numpy())

    def validate(self, valid: Examples, config: Any) -> dict[str, float]:
        return self.objective(valid).figures(self.all_logits(valid.inputs))

    def merit(self, figures: dict[str, float]) -> float:
        """The plain loss punishes overconfidence, which calibration mends, and accuracy is noisy on few rows."""
        return -figures["calibrated_loss"]

    def finish(self, train: Examples, valid: Examples, config: Any) -> None:
        logits = self.all_logits(valid.inputs)
        for name, value in self.objective(valid).calibration(logits).items():
            self.get_buffer(name).copy_(torch.from_numpy(value))
        self.record_held_out(calibrated(logits, self._calibration()), valid)

    def best_mixing(self, valid: Examples) -> Mixing | None:
        """A linear correction of the logits, for a kind that can fold one into its last layer before `finish`."""
        if not isinstance(objective := self.objective(valid), OneClass):
            return None
        return fit_mixing(self.all_logits(valid.inputs)[objective.known], objective.classes)

    def record_held_out(self, probabilities: np.ndarray, valid: Examples) -> None:
        """All thresholds are chosen from this, so the model must not have learned these rows."""
        truth = self.codec.targets.stacked(valid.targets)
        if self.of_sets:
            self.thresholds = choose_thresholds(probabilities, truth)
            chosen = probabilities > self.thresholds
            self.held_out = Tradeoff.of(set_probability(probabilities, chosen), (chosen == truth).all(1))
        else:
            self.held_out = Tradeoff.of(probabilities.max(1), probabilities.argmax(1) == truth)

    def extra_files(self) -> dict[str, bytes]:
        files = self.held_out.as_files() if self.held_out else {}
        return files | thresholds_file(self.thresholds, self.codec.targets.names) if self.of_sets else files


def budget(rows: int, steps: int, epochs: tuple[int, int], batch_size: tuple[int, int]) -> dict[str, Any]:
    """Within these bounds: a `batch_size` near the root of the rows, and `epochs` that give about `steps` updates."""
    size = int(np.clip(2 ** round(math.log2(max(rows, 1)) / 2), *batch_size))
    return {"batch_size": size, "epochs": int(np.clip(round(steps / max(math.ceil(rows / size), 1)), *epochs))}
