"""Every classifier kind with made-up rows that it can learn."""

import random
from functools import cache

from tests import toys
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.labelling import LabelPredictor, LabelSettings
from textmill.runtime.schema import Schema
from textmill.tasks.choice import task_of

LABELS = ["01", "Sci/Tech & more", "좋음"]
WIDTH = 16
CASES = {
    "char-mlp": ({"kind": "char-mlp", "embedding": 16, "hidden": [16, 16]}, "characters"),
    "textcnn": ({"kind": "textcnn", "embedding": 16, "filters": 8, "widths": [1, 3, 7], "hidden": 32}, "characters"),
    "textcnn-words": ({"kind": "textcnn", "embedding": 16, "filters": 8}, "words"),
    "ngram": ({"kind": "ngram", "bits": 16}, "characters"),
    "perceptron": ({"kind": "perceptron"}, "numbers"),
    "mlp": ({"kind": "mlp", "hidden": [16, 8]}, "numbers"),
    "conv2d": ({"kind": "conv2d"}, "numbers"),
}
_CUES = [["fizz", "jazz", "buzz"], ["quick", "quack", "kayak"], ["좋다", "최고", "멋진"]]
_FILLERS = ["the", "a", "it", "is", "rather", "not", ",", "so"]


def rows(kind, count, seed=0, shares=(1, 1, 1), noise=0.0):
    """`noise` is the share of rows whose label is drawn anew."""
    rng = random.Random(seed)
    inputs, labels = [], []
    for cls in rng.choices(range(len(shares)), shares, k=count):
        if kind == "numbers":
            inputs.append(",".join(f"{rng.gauss(3 * (place % 3 == cls), 1):.3f}" for place in range(WIDTH)))
        else:
            words = rng.choices(_FILLERS, k=rng.randint(0, 6)) + rng.choices(_CUES[cls], k=2)
            inputs.append(" ".join(rng.sample(words, len(words))))
        labels.append(LABELS[rng.choices(range(len(shares)), shares)[0] if rng.random() < noise else cls])
    return inputs, labels


def codec_for(kind, inputs, labels, **vocab):
    names = tuple(map(str, range(inputs[0].count(",") + 1))) if kind == "numbers" else ("text",)
    schema = Schema(task="classification", inputs=names, target="label", numeric=kind == "numbers")
    return task_of(schema).fit_codec(
        TokenizeConfig(kind=kind), VocabConfig(**vocab), lambda: [inputs], lambda: [labels]
    )


def examples(codec, inputs, labels):
    return Examples(codec.encode(inputs), codec.targets.encode(labels))


def fit(model, kind, train, valid=None, vocab=None, **settings):
    codec = codec_for(kind, *train, **vocab or {})
    splits = [examples(codec, *split) for split in (train, valid or train)]
    quick = {} if model["kind"] == "ngram" else {"epochs": 6, "lr": 0.02}
    return toys.trained(model, codec, splits[0], valid=splits[1], **quick | settings)


def predictor(model, **settings):
    return LabelPredictor(model.codec, [model], LabelSettings(**settings))


def accuracy(model, inputs, labels):
    return sum(map(str.__eq__, predictor(model).predict(inputs), labels, strict=True)) / len(labels)


@cache
def trained(case):
    model, kind = CASES[case]
    return fit(model, kind, rows(kind, 150), rows(kind, 40, seed=1))
