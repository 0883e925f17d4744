"""Several labels for a row, on GoEmotions: `ngram`, and if asked `encoder`, at their defaults beside scikit-learn.

`ratio` is how many times as fast as scikit-learn `ngram` trains, on one thread.
"""

import os
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from threadpoolctl import threadpool_limits

import textmill
from benchmarks.classification_peers import best_time
from benchmarks.classification_sets import Splits, fetch_splits, train
from textmill.errors import UserError
from textmill.pretrained.usual import usual_encoder
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.labels import LabelSets, split_labels
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.training.saving import save_bundle

SCHEMA = Schema(task="multilabel", inputs=("text",), target="labels")
_ENTRY = {"train": "train.tsv", "valid": "dev.tsv", "test": "test.tsv", "text": "1", "labels": "2"}
_THRESHOLDS = np.arange(0.05, 0.95, 0.05)
_PEER = "scikit-learn"


def main(argv: list[str]) -> dict[str, Any]:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("TEXTMILL_MIRROR"), help="it holds goemotions/")
    parser.add_argument("--encoder", action="store_true", help="also tune the encoder, which takes minutes on a CPU")
    options = parser.parse_args(argv)
    splits = read_goemotions(options.data)
    sets = LabelSets(sorted({label for one in splits["train"]["target"] for label in split_labels(one)}))
    results: dict[str, dict[str, float]] = {}

    def record(name: str, chosen: np.ndarray, seconds: float) -> None:
        truth = sets.table(splits["test"]["target"])
        figures = {f"{mean}_f1": round(float(f1_score(truth, chosen, average=mean)), 4) for mean in ("macro", "micro")}
        results[name] = figures | {"train_seconds": round(seconds, 2)}
        print(name, results[name], flush=True)

    def ours(kind: str, tokenize: TokenizeConfig, vocab: VocabConfig, repeat_for: float) -> None:
        model, seconds = best_time(partial(train, splits, tokenize, vocab, {"kind": kind}, schema=SCHEMA), repeat_for)
        with TemporaryDirectory() as scratch:
            save_bundle(model, Path(scratch))
            record(kind, sets.table(textmill.load(scratch).predict(splits["test"]["input"])), seconds)

    threads = torch.get_num_threads()
    with threadpool_limits(1):
        torch.set_num_threads(1)
        ours("ngram", TokenizeConfig(kind="characters"), VocabConfig(lowercase=True), 5)
        started = time.perf_counter()
        decide = _peer(splits, sets)
        seconds = time.perf_counter() - started
        record(_PEER, decide(splits["test"]["input"]), seconds)
    torch.set_num_threads(threads)
    if options.encoder:
        name = usual_encoder(splits["train"]["input"][:1000])
        ours("encoder", TokenizeConfig(kind="pretrained", pretrained=name), VocabConfig(), 0)
    ratio = results[_PEER]["train_seconds"] / results["ngram"]["train_seconds"]
    return {"contestants": results, "ratio": round(ratio, 2)}


def read_goemotions(data: Path | None) -> Splits:
    if data is None or not (data / "goemotions").is_dir():
        raise UserError("set TEXTMILL_MIRROR or --data to a folder that holds goemotions/; see docs/label-sets.md")
    return fetch_splits("goemotions", _ENTRY | {"folder": data / "goemotions"})


def _peer(splits: Splits, sets: LabelSets) -> Callable[[list[str]], np.ndarray]:
    """TF-IDF of words and characters, and for each label a logistic regression and its best threshold on validation."""
    tfidf = partial(TfidfVectorizer, sublinear_tf=True, min_df=2)
    words = tfidf(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2))
    features = make_union(words, tfidf(analyzer="char_wb", ngram_range=(2, 5)))
    regression = LogisticRegression(C=2, solver="liblinear", dual=True, random_state=0)
    model = make_pipeline(features, OneVsRestClassifier(regression))
    model.fit(splits["train"]["input"], sets.table(splits["train"]["target"]))
    valid, truth = model.predict_proba(splits["valid"]["input"]), sets.table(splits["valid"]["target"])
    scores = [f1_score(truth, valid > threshold, average=None, zero_division=0) for threshold in _THRESHOLDS]
    return lambda texts: model.predict_proba(texts) > _THRESHOLDS[np.argmax(scores, 0)]
