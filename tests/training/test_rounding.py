"""Rounded weights must give the same products on a processor that adds pairs of them in 16 bits."""

import numpy as np
import pytest
from ctranslate2.specs.common_spec import LinearSpec
from ctranslate2.specs.model_spec import NumpyVariable

from textmill.training.rounding import _round


@pytest.mark.parametrize("seed", range(5))
def test_no_pair_of_products_overflows_and_each_row_keeps_its_values(seed):
    rng, layer = np.random.default_rng(seed), LinearSpec()
    weight = (rng.normal(size=(9, 16)) * 10 ** rng.uniform(-4, 4, (9, 1))).astype(np.float32)
    weight[0], weight[1] = 0, -3
    _round(layer, "layer/weight", NumpyVariable(weight))
    rounded, scale = layer.weight.numpy(), layer.weight_scale.numpy()[:, None]
    assert rounded.dtype == np.int8 and 2 * 255 * int(np.abs(rounded).max()) < 2**15
    assert (np.abs(rounded / scale - weight) <= np.abs(weight).max(1, keepdims=True) / 127).all()
