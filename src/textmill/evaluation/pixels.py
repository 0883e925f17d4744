"""A row of numbers as the picture that an image model takes it for."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.image import imsave

from textmill.runtime.cells import parse_numbers

_MOST_CHANNELS = 4


def reads_images(params: Mapping[str, Any]) -> bool:
    """As `conv2d` does, and a user's copy of it."""
    return params["tokenize"]["kind"] == "numbers" and "shape" in params["model"]


def row_picture(row: str, shape: Any) -> bytes | None:
    """A PNG file, or None if the row has not that shape. Three channels are colours, and others stand side by side."""
    (values,) = parse_numbers([row], row.count(",") + 1)
    side = math.isqrt(len(values))
    shape = shape or [1, side, side]
    if not isinstance(shape, list) or len(shape) != 3 or math.prod(shape) != len(values) or np.isnan(values).all():
        return None
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    channels = np.nan_to_num((values - low) / (high - low or 1)).reshape(shape)
    image = channels.transpose(1, 2, 0) if len(channels) == 3 else np.hstack(list(channels[:_MOST_CHANNELS]))
    buffer = io.BytesIO()
    unsigned: dict[str, Any] = {"Software": None}
    imsave(buffer, image, 0, 1, "gray_r", "png", metadata=unsigned)
    return buffer.getvalue()
