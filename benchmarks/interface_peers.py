"""The peers of the default benchmark, as the shortest scripts that their users would write.

`python FILE PEER train` learns train.csv, saves the model and prints its accuracy on test.csv. `predict LINES` in
place of `train` is the command line, and `time LINES...` prints the milliseconds of a loaded model on each file.
"""

import csv
import json
import os
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import chain, cycle
from pathlib import Path
from typing import Any

Predict = Callable[[list[str]], Any]
E5, T5 = "intfloat/e5-small-v2", "google-t5/t5-small"
_apart = partial(re.compile(r"([^\w\s])").sub, r" \1 ")


def milliseconds(work: Callable[[], object], at_least: int = 3) -> float:
    """The median of so many runs, or of more while they take under half a second, or of fewer once they take eight."""
    seconds: list[float] = []
    while (len(seconds) < at_least and sum(seconds) < 8) or (sum(seconds) < 0.5 and len(seconds) < 200):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return 1000 * sorted(seconds)[len(seconds) // 2]


def time_sizes(predict: Predict, batches: list[list[str]]) -> list[float]:
    """For each batch. One row is timed as the median of the second batch's rows, since rows differ."""
    rows = cycle(batches[1])
    single = milliseconds(lambda: predict([next(rows)]))
    return [single, *(milliseconds(partial(predict, batch)) for batch in batches[1:])]


def train(peer: str) -> float:
    inputs, labels = _read("train.csv")
    if peer == "fastText":
        import fasttext

        lines = (f"__label__{label} {_apart(text.lower())}\n" for text, label in zip(inputs, labels, strict=True))
        Path("train.txt").write_text("".join(lines), encoding="utf-8")
        settings = {"epoch": 8 if len(inputs) > 2000 else 50, "lr": 0.7, "dim": 32, "bucket": 500_000}
        settings["thread"] = int(os.environ["THREADS"])
        fasttext.train_supervised("train.txt", wordNgrams=2, verbose=0, **settings).save_model(peer)
    elif peer == "sentence-transformers":
        import joblib
        from sklearn.linear_model import LogisticRegression

        joblib.dump(LogisticRegression(C=100, max_iter=500).fit(_vectors()(inputs), labels), peer)
    else:
        import joblib
        from sklearn.linear_model import LogisticRegression
        from sklearn.neural_network import MLPClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        mlp = MLPClassifier(learning_rate_init=0.01, early_stopping=len(inputs) > 2000, random_state=0)
        model = make_pipeline(StandardScaler(), mlp if peer == "MLPClassifier" else LogisticRegression())
        joblib.dump(model.fit(_numbers(inputs), [int(label) for label in labels]), peer)
    inputs, labels = _read("test.csv")
    return sum(str(ours) == label for ours, label in zip(load(peer)(inputs), labels, strict=True)) / len(labels)


def load(peer: str) -> Predict:
    if peer == "fastText":
        import fasttext

        model = fasttext.load_model(peer)
        return lambda texts: [found[0][9:] for found in model.predict([_apart(text.lower()) for text in texts])[0]]
    if peer == "CTranslate2":
        import ctranslate2
        import sentencepiece

        pieces = sentencepiece.SentencePieceProcessor(f"{peer}/subwords.model")
        translator = ctranslate2.Translator(
            peer, compute_type="int8", inter_threads=int(os.environ["THREADS"]), intra_threads=1
        )
        search = partial(translator.translate_batch, beam_size=5, max_batch_size=64)
        return lambda texts: [pieces.decode(one.hypotheses[0]) for one in search(pieces.encode(texts, out_type=str))]
    if peer == "transformers":
        return _generating()
    import joblib

    model, features = joblib.load(peer), _vectors() if peer == "sentence-transformers" else _numbers
    return lambda texts: model.predict(features(texts))


def _vectors() -> Predict:
    from sentence_transformers import SentenceTransformer

    return partial(SentenceTransformer(E5, device="cpu").encode, prompt="query: ", normalize_embeddings=True)


def _generating() -> Predict:
    """The published weights, whose shape is that of our tuned ones."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(T5)
    model: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5)

    def translate(texts: list[str]) -> list[str]:
        prompts = [f"translate English to German: {text}" for text in texts]
        written = model.generate(**tokenizer(prompts, padding=True, return_tensors="pt"), num_beams=5, max_length=100)
        return list(tokenizer.batch_decode(written, skip_special_tokens=True))

    def in_batches(texts: list[str]) -> list[str]:
        by_length = sorted(texts, key=len)
        batches = (translate(by_length[start : start + 16]) for start in range(0, len(texts), 16))
        found = dict(zip(by_length, chain.from_iterable(batches), strict=True))
        return [found[text] for text in texts]

    return in_batches


def _read(path: str) -> tuple[list[str], list[str]]:
    with open(path, encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [",".join(row[:-1]) for row in rows], [row[-1] for row in rows]


def _numbers(lines: list[str]) -> Any:
    import numpy

    return numpy.loadtxt(lines, delimiter=",", ndmin=2)


if __name__ == "__main__":
    name, job, *paths = sys.argv[1:]
    files = [Path(path).read_text(encoding="utf-8").splitlines() for path in paths]
    if job == "predict":
        print(*load(name)(files[0]), sep="\n")
    else:
        print(json.dumps(train(name) if job == "train" else time_sizes(load(name), files)))
