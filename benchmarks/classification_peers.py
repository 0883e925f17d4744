"""The peers of `ngram`, and the one stopwatch for all contestants. It runs as a script, in the peers' environment."""

import ctypes
import json
import math
import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

Predict = Callable[[list[str]], Sequence[Any]]
Rows = dict[str, list[str]]
_WORD = r"\w+|[^\w\s]"
_PREDICTED = 10_000


def accuracy(predict: Predict, rows: Rows) -> float:
    return float(np.mean(np.asarray(predict(rows["input"])) == np.array(rows["target"])))


def measure(fit: Callable[[], Predict], test: Rows, seconds: float) -> dict[str, float]:
    """Test accuracy, and the best times for training and for predicting from raw text."""
    predict, training = best_time(fit, seconds)
    return measure_prediction(predict, test, seconds) | {"train_seconds": training}


def measure_prediction(predict: Predict, test: Rows, seconds: float) -> dict[str, float]:
    texts = (test["input"] * math.ceil(_PREDICTED / len(test["input"])))[:_PREDICTED] if seconds else test["input"]
    speed = len(texts) / best_time(partial(predict, texts), seconds / 2)[1]
    return {"accuracy": accuracy(predict, test), "texts_per_second": speed}


def best_time(job: Callable[[], Any], seconds: float) -> tuple[Any, float]:
    """It is repeated until `seconds` have passed."""
    times: list[float] = []
    while not times or sum(times) < seconds:
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return result, min(times)


def svc(rows: Rows, threads: int, c: float, characters: list[int]) -> Predict:
    """TF-IDF of word 1-2-grams and of character n-grams inside words, under a linear SVM."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    tfidf = partial(TfidfVectorizer, sublinear_tf=True)
    words = tfidf(token_pattern=_WORD, ngram_range=(1, 2))
    features = make_union(words, tfidf(analyzer="char_wb", ngram_range=tuple(characters)))
    return make_pipeline(features, LinearSVC(C=c, random_state=0)).fit(rows["input"], rows["target"]).predict


def nbsvm(rows: Rows, threads: int, c: float, beta: float, characters: list[int] | None = None) -> Predict:
    """Wang and Manning (2012): an SVM on features scaled by their naive Bayes ratios, one for each class."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_union
    from sklearn.svm import LinearSVC

    present = partial(CountVectorizer, binary=True, dtype=np.float64)
    features = present(token_pattern=_WORD, ngram_range=(1, 2))
    if characters:
        analyzer = "char" if characters[0] == 1 else "char_wb"
        features = make_union(features, present(analyzer=analyzer, ngram_range=tuple(characters)))
    matrix = features.fit_transform(rows["input"]).tocsr()
    names, classes = np.unique(rows["target"], return_inverse=True)
    weights, biases = np.zeros((matrix.shape[1], len(names))), np.zeros(len(names))
    everywhere, scaled = matrix.T @ np.ones(len(classes)), matrix.copy()
    for index in range(len(names) == 2, len(names)):  # Two classes need one SVM.
        inside = matrix.T @ (classes == index)
        p, q = inside + 1, everywhere - inside + 1
        ratios = np.log(p / p.sum() / (q / q.sum()))
        scaled.data = ratios[matrix.indices]
        svm = LinearSVC(C=c, random_state=0).fit(scaled, classes == index)
        weights[:, index] = ratios * (beta * svm.coef_[0] + (1 - beta) * np.abs(svm.coef_).mean())
        biases[index] = beta * svm.intercept_[0]
    return lambda texts: names[(features.transform(texts) @ weights + biases).argmax(1)]


def fasttext(rows: Rows, threads: int, **settings: Any) -> Predict:
    """On lower-cased text with its punctuation set apart, as fastText's tutorial advises."""
    import fasttext

    apart = partial(re.compile(r"[^\w\s]").sub, lambda mark: f" {mark[0]} ")
    names, classes = np.unique(rows["target"], return_inverse=True)
    with TemporaryDirectory() as scratch:
        lines = [
            f"__label__{index} {apart(text.lower())}\n" for text, index in zip(rows["input"], classes, strict=True)
        ]
        Path(scratch, "train").write_text("".join(np.random.default_rng(0).permutation(lines)), encoding="utf-8")
        _zero_new_memory(True)
        model = fasttext.train_supervised(f"{scratch}/train", wordNgrams=2, thread=threads, verbose=0, **settings)
        _zero_new_memory(False)
    name_of = {f"__label__{index}": name for index, name in enumerate(names)}
    return lambda texts: [name_of[found[0]] for found in model.predict([apart(text.lower()) for text in texts])[0]]


def _zero_new_memory(on: bool) -> None:
    """On few threads fastText reads weights that it never wrote, and then fails with NaN."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(-6, 255 if on else 0)  # glibc's M_PERTURB


PEERS: dict[str, Callable[..., Predict]] = {
    "LinearSVC": svc,
    "NBSVM, words": nbsvm,
    "NBSVM, with characters": nbsvm,
    "fastText": fasttext,
}


def candidates(rows: Rows) -> dict[str, list[dict[str, Any]]]:
    """The settings that each peer may choose from. Korean wants shorter character n-grams."""
    text, size = "".join(rows["input"][:1000]), len(rows["input"])
    korean = len(text.encode()) > 2 * len(text)
    characters = [[1, 4] if korean else [2, 5]]
    subwords = {"minn": [1], "maxn": [3]} if korean else {"minn": [3], "maxn": [0, 5]}
    if size > 50_000:  # Each try takes half a minute here.
        return {
            "LinearSVC": _grid(c=[0.25], characters=characters),
            "NBSVM, words": _grid(c=[0.1], beta=[0.5]),
            "NBSVM, with characters": _grid(c=[0.01, 0.03], beta=[0.5], characters=characters),
            "fastText": _grid(epoch=[2, 5], lr=[0.2], dim=[32], bucket=[2_000_000], **subwords),
        }
    betas, epochs = [0.5] if len(set(rows["target"])) == 2 else [0.5, 1.0], [8, 30] if size > 2000 else [50, 200]
    return {
        "LinearSVC": _grid(c=[0.25, 1.0], characters=characters),
        "NBSVM, words": _grid(c=[0.1, 1.0], beta=betas),
        "NBSVM, with characters": _grid(c=[0.01, 0.1], beta=betas, characters=characters),
        "fastText": _grid(epoch=epochs, lr=[0.7], dim=[32], bucket=[500_000], **subwords),
    }


def _grid(**choices: list[Any]) -> list[dict[str, Any]]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def run_job(job: dict[str, Any]) -> dict[str, Any]:
    """Each peer's figures under the job's `settings`. Without any, each peer's best settings."""
    fit = {name: partial(peer, job["train"], job["threads"]) for name, peer in PEERS.items()}
    if "settings" not in job:
        return {
            name: max(tries, key=lambda settings: len(tries) > 1 and accuracy(fit[name](**settings), job["test"]))
            for name, tries in candidates(job["train"]).items()
        }
    return {name: measure(partial(fit[name], **job["settings"][name]), job["test"], job["seconds"]) for name in PEERS}


if __name__ == "__main__":
    import sklearn.feature_extraction.text  # Imports are timed for no contestant.
    import sklearn.pipeline
    import sklearn.svm  # noqa: F401

    print(json.dumps(run_job(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))))
