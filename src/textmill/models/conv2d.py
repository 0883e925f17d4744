"""A small convolutional network on rows of pixels."""

import math
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from textmill.models import (
    Classifier,
    Codec,
    Examples,
    ModelConfig,
    Size,
    UserError,
    budget,
)

_SMALL_SIDE = 16


class Conv2dConfig(ModelConfig):
    shape: tuple[Size, Size, Size] | None = None
    """Channels, height and width, the order in which a row holds its pixels. By default one square channel."""
    channels: tuple[Size, Size] = (16, 32)
    stride: int | None = Field(None, ge=1)
    """Of the first convolution. By default 2, but 1 for a small image, of which the two poolings leave little."""
    dilation: int = Field(1, ge=1)
    groups: int = Field(1, ge=1)
    """Of the second convolution, and of the first too where the image's channels divide by it."""
    padding_mode: Literal["zeros", "reflect", "replicate", "circular"] = "zeros"
    unstated: ClassVar[dict[str, Any]] = {"stride": 2}


class Conv2d(Classifier):
    reads = ("numbers",)
    reads_images = True
    Config = Conv2dConfig
    tokens_at_once = 1 << 20

    def __init__(self, config: Conv2dConfig, codec: Codec) -> None:
        super().__init__(config, codec)
        pixels = len(codec.inputs)
        self.shape = config.shape or (1, math.isqrt(pixels), math.isqrt(pixels))
        if math.prod(self.shape) != pixels:
            raise UserError(
                f"model.shape: give [channels, height, width] whose product is the {pixels} numbers of a row"
            )
        if any(channels % config.groups for channels in config.channels):
            raise UserError(
                f"model.groups: {config.groups} must divide both of model.channels, {list(config.channels)}"
            )
        stride = config.stride or (1 if max(self.shape[1:]) <= _SMALL_SIDE else 2)
        self.config = config.model_copy(update={"stride": stride})
        self.features = nn.Sequential(
            *self._block(self.shape[0], config.channels[0], stride),
            *self._block(*config.channels, stride=1),
            nn.Flatten(),
        )
        try:
            width = self.features(torch.zeros(1, *self.shape)).shape[1]
        except RuntimeError:
            raise UserError(
                f"model.padding_mode: the image is too small for {config.padding_mode} padding at dilation "
                f"{config.dilation}; choose zeros, or lower model.dilation"
            ) from None
        self.output = nn.Linear(width, self.classes)

    def _block(self, inputs: int, outputs: int, stride: int) -> list[nn.Module]:
        dilation, groups = self.config.dilation, 1 if inputs % self.config.groups else self.config.groups
        # Padding by the dilation keeps the size, and `ceil_mode` keeps the last row and column of an odd one.
        convolution = nn.Conv2d(
            inputs, outputs, 3, stride, dilation, dilation, groups, padding_mode=self.config.padding_mode
        )
        return [convolution, nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True)]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.output(self.features(pixels.reshape(-1, *self.shape)))

    def defaults(self, train: Examples) -> dict[str, Any]:
        fixed = {"lr": 0.01, "weight_decay": 0.05, "precision": "float32"}
        largest = max(1, min(256, (1 << 23) // len(self.codec.inputs)))
        return fixed | budget(len(train), steps=1200, epochs=(5, 80), batch_size=(min(16, largest), largest))


MODEL = Conv2d
