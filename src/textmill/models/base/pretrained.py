"""What a classifier on a pretrained model has beside its mathematics: a partner, and rows to check a runtime on."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from textmill.models.base.classifier import Classifier
from textmill.models.base.hardware import choose_hardware
from textmill.runtime.batching import shuffled_batches
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.partner import Partner

_PARTNER_SHARES = np.linspace(0, 0.9, 10)
_LEAST_GAIN = 1.0  # In summed log-likelihood. By Akaike's rule, that is what one more parameter gains by chance.
_SAMPLE_ROWS, _SAMPLE_LENGTH = 128, 200


class PretrainedClassifier(Classifier):
    reads: ClassVar[tuple[str, ...]] = ("pretrained",)
    runtime = "encoder"
    network: Any
    partner: Partner | None = None
    partner_weight: Tensor
    """The partner's logits are added to the logits, times this."""
    sample: Ragged | None = None
    """Real inputs, on which a runtime must give this model's answers."""

    def __init__(self, config: Any, codec: Codec) -> None:
        super().__init__(config, codec)
        self.register_buffer("partner_weight", torch.zeros(()))

    def all_logits(self, inputs: Ragged) -> np.ndarray:
        logits = super().all_logits(inputs)
        if self.partner and self.partner_weight:
            logits += self.partner_weight.item() * self.partner.logits(inputs)
        return logits

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        self.hardware = choose_hardware(config.device, config.precision)
        some = valid if len(valid) else train
        self.sample = some.inputs.take(np.arange(0, len(some), 1 + len(some) // _SAMPLE_ROWS)).trimmed(_SAMPLE_LENGTH)
        return super().prepare(train, valid, config)

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> Sequence[Any]:
        lengths = train.inputs.lengths
        return shuffled_batches([lengths], lengths, config.batch_size, config.batch_tokens, rng)

    def finish(self, train: Examples, valid: Examples, config: Any) -> None:
        with self.hardware.autocast():
            if self.partner:
                self.partner_weight.fill_(self._best_weight(self.partner, valid))
            if not self.partner_weight:
                self.partner = None
            super().finish(train, valid, config)

    def _best_weight(self, partner: Partner, valid: Examples) -> float:
        objective, own, other = self.objective(valid), self.all_logits(valid.inputs), partner.logits(valid.inputs)
        if not objective.rows:
            return 0.0
        scale = float(objective.calibration(own)["scale"].mean())
        mixtures = ((1 - share) * scale * own + share * other for share in _PARTNER_SHARES)
        losses = [objective.loss(objective.calibrate(mixed)) for mixed in mixtures]
        share = _PARTNER_SHARES[np.argmin(losses)] * ((losses[0] - min(losses)) * objective.rows > _LEAST_GAIN)
        return float(share / ((1 - share) * scale))
