"""Whether `evaluate.precision` holds on new rows: `ngram`'s coverage and precision on each test split, in %.

`held` is the share of the cases with any answer in which the test rows reached the wanted precision.
"""

from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import textmill
from benchmarks.classification_sets import SETS, data_parser, read_set, train
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.training.saving import save_bundle


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, list(SETS))
    parser.add_argument("--wanted", type=float, nargs="+", default=[0.9, 0.95, 0.98])
    options = parser.parse_args(argv)
    results: dict[str, dict[float, dict[str, float]]] = {}
    held = []
    for name in options.sets:
        splits, results[name] = read_set(options.data, name), {}
        model = train(splits, TokenizeConfig(kind="characters"), VocabConfig(lowercase=True), {"kind": "ngram"})
        with TemporaryDirectory() as scratch:
            save_bundle(model, Path(scratch))
            for wanted in options.wanted:
                answers = np.array(textmill.load(scratch, precision=wanted).predict(splits["test"]["input"]))
                right = (answers == np.array(splits["test"]["target"]))[answers != ""]
                results[name][wanted] = figures = {"coverage": round(100 * len(right) / len(answers), 1)}
                if len(right):
                    figures["precision"] = round(100 * float(right.mean()), 1)
                    held.append(bool(right.mean() >= wanted))
        print(name, results[name], flush=True)
    return {"sets": results, "held": round(mean(held), 2) if held else None}
