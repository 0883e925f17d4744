from collections import Counter

import numpy as np

from textmill.runtime.codecs.numbers import fit_scaler
from textmill.sources.carve import common_rows
from textmill.sources.classes import check_classes
from textmill.sources.copies import NEVER


def test_the_long_texts_of_an_oversampled_class_are_copies() -> None:
    keys = np.repeat(np.arange(8), 75)
    assert not common_rows(keys, keys, np.zeros(len(keys), int), NEVER).any()


def test_a_few_single_rows_beside_large_classes_are_accepted() -> None:
    check_classes("labels", Counter(["ham", "spam"] * 500 + [f"stray{number}" for number in range(30)]))


def test_any_one_value_or_nothing_is_a_tick_box() -> None:
    scaler = fit_scaler([["5,,7", ",,7"] * 10], 3, "columns")
    assert (scaler.ticks, scaler.constant) == ((0,), (1, 2))
