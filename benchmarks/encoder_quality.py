"""The test accuracy of `encoder` and of `ngram` on the same rows, each at its defaults and as it is served."""

import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import textmill
from benchmarks.classification_sets import Splits, data_parser, read_set, sample_of, train
from textmill.evaluation.ranking import calibration
from textmill.pretrained.usual import usual_encoder
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.training.saving import save_bundle


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, ["trec", "sst2", "mr", "banking77"])
    parser.add_argument("--rows", type=int, help="train on a random sample of this size")
    parser.add_argument("--pretrained", help="by default, the model that `textmill add` would choose")
    options, results = parser.parse_args(argv), {}
    for name in options.sets:
        splits = read_set(options.data, name)
        splits = sample_of(splits, options.rows, 0) if options.rows else splits
        model = options.pretrained or usual_encoder(splits["train"]["input"][:1000])
        results[name] = {
            "ngram": _measure(splits, TokenizeConfig(kind="characters"), VocabConfig(lowercase=True), "ngram"),
            "encoder": _measure(splits, TokenizeConfig(kind="pretrained", pretrained=model), VocabConfig(), "encoder"),
        }
        print(name, model, results[name], flush=True)
    lead = mean(one["encoder"]["accuracy"] - one["ngram"]["accuracy"] for one in results.values())
    return {"sets": results, "mean_lead": round(lead, 4)}


def _measure(splits: Splits, tokenize: TokenizeConfig, vocab: VocabConfig, kind: str) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        started = time.perf_counter()
        save_bundle(train(splits, tokenize, vocab, {"kind": kind}), Path(scratch))
        seconds, answers = time.perf_counter() - started, textmill.load(scratch).rank(splits["test"]["input"])
        has_partner = Path(scratch, "partner").is_dir()
    right = np.array([one.text for one in answers]) == splits["test"]["target"]
    error, _ = calibration(np.array([one.score for one in answers]), right)
    figures = {"accuracy": right.mean(), "calibration_error": error, "seconds": seconds, "partner": has_partner}
    return {name: round(float(value), 4) for name, value in figures.items()}
