"""Rounding a matrix to integers that every processor multiplies correctly."""

import numpy as np

LARGEST_WEIGHT = 64
"""An x86 processor without VNNI adds two products in 16 bits, and inputs reach 255. With weights of up to 127, that sum
overflows, and the model answers worse there than on the machine that evaluated it."""


def round_rows(matrix: np.ndarray, largest: int = LARGEST_WEIGHT) -> tuple[np.ndarray, np.ndarray]:
    """The integers, and for each row the factor by which they are larger than its values."""
    scales = largest / np.abs(matrix).max(1).clip(1e-30)
    return np.rint(matrix * scales[:, None]).astype(np.int8), scales.astype(np.float32)
