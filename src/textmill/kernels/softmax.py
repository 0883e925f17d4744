"""Softmax over many short rows."""

from torch import Tensor, nn


def short_softmax(scores: Tensor) -> Tensor:
    """`softmax(-1)`. PyTorch vectorizes along that axis, which a sentence is too short for; so put it first."""
    if scores.numel() < 4096 or scores.shape[-1] * scores.element_size() >= 64 or not scores.is_cpu:
        return scores.softmax(-1)
    return scores.movedim(-1, 0).contiguous().softmax(0).movedim(0, -1).contiguous()


class ShortSoftmax(nn.Softmax):
    def forward(self, input: Tensor) -> Tensor:
        return short_softmax(input) if self.dim == -1 else super().forward(input)
