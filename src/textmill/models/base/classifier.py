"""What every classifier shares: the label loss, class weights, validation and calibrated probabilities."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from textmill.config import choose
from textmill.models.base.mixing import Mixing, fit_mixing
from textmill.models.base.model import Model
from textmill.runtime.abstaining import Tradeoff
from textmill.runtime.batching import length_batches, shuffled_batches
from textmill.runtime.calibration import cross_entropy, fit_scale, softmax
from textmill.runtime.codecs.codec import Codec, LabelCodec
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.tasks.settings import ClassifierTraining, TrainConfig

Size = Annotated[int, Field(ge=1, le=16_384)]
"""The width of a layer."""
_MOST_VALID_LOGITS = 20_000_000


class Classifier(Model):
    """A subclass gives `forward`, from a batch of padded ids or of numbers to (rows, classes) logits."""

    task = "classification"
    Training: ClassVar[type[TrainConfig]] = ClassifierTraining
    tokens_at_once: ClassVar[int] = 16_384
    """Bounds the memory of a prediction."""
    codec: LabelCodec
    scale: Tensor
    """Calibration multiplies the logits by this, the inverse of a temperature."""
    class_weights: Tensor
    held_out: Tradeoff | None = None
    """How its answers fared on the validation rows, before it learned any of them."""

    def __init__(self, config: Any, codec: Codec) -> None:
        super().__init__(config, codec)
        self.classes = len(codec.targets)
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("class_weights", torch.ones(self.classes), persistent=False)

    @torch.inference_mode()
    def probabilities(self, inputs: Ragged) -> np.ndarray:
        """(rows, classes), calibrated."""
        return softmax(self.all_logits(inputs) * self.scale.item())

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
        classes = torch.from_numpy(batch.targets.values).to(self.device, torch.long)
        logits = self.logits(batch.inputs).float()
        losses = functional.cross_entropy(logits, classes, reduction="none", label_smoothing=config.label_smoothing)
        return (losses * self.class_weights[classes]).sum()

    def validate(self, valid: Examples, config: Any) -> dict[str, float]:
        """A row whose class is not in train counts as a mistake, and has no loss."""
        logits, classes, weights = self._known(self.all_logits(valid.inputs), valid)
        return {
            "loss": cross_entropy(logits, classes, weights),
            "calibrated_loss": cross_entropy(logits * fit_scale(logits, classes, weights), classes, weights),
            "accuracy": int(np.sum(logits.argmax(1) == classes)) / max(len(valid), 1),
        }

    def merit(self, figures: dict[str, float]) -> float:
        """The plain loss punishes overconfidence, which calibration mends, and accuracy is noisy on few rows."""
        return -figures["calibrated_loss"]

    def finish(self, train: Examples, valid: Examples, config: Any) -> None:
        logits = self.all_logits(valid.inputs)
        self.scale.fill_(fit_scale(*self._known(logits, valid)))
        self.record_held_out(softmax(logits * self.scale.item()), valid)

    def best_mixing(self, valid: Examples) -> Mixing | None:
        """A linear correction of the logits, for a kind that can fold one into its last layer before `finish`."""
        return fit_mixing(*self._known(self.all_logits(valid.inputs), valid)[:2])

    def record_held_out(self, probabilities: np.ndarray, valid: Examples) -> None:
        """`evaluate.precision` chooses its threshold from this, so the model must not have learned these rows."""
        self.held_out = Tradeoff.of(probabilities.max(1), probabilities.argmax(1) == valid.targets.values)

    def extra_files(self) -> dict[str, bytes]:
        return self.held_out.as_files() if self.held_out else {}

    def _known(self, logits: np.ndarray, valid: Examples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The logits, classes and weights of the rows whose class is in train."""
        known = valid.targets.values >= 0
        classes = valid.targets.values[known]
        weights = self.class_weights.cpu().numpy()[classes].astype(np.float64)
        return logits[known], classes, weights / (weights.sum() or 1)


def budget(rows: int, steps: int, epochs: tuple[int, int], batch_size: tuple[int, int]) -> dict[str, Any]:
    """Within these bounds: a `batch_size` near the root of the rows, and `epochs` that give about `steps` updates."""
    size = int(np.clip(2 ** round(math.log2(max(rows, 1)) / 2), *batch_size))
    return {"batch_size": size, "epochs": int(np.clip(round(steps / max(math.ceil(rows / size), 1)), *epochs))}
