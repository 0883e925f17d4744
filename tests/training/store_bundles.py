"""`python -m tests.training.store_bundles` saves a tiny model of each kind, and its answers, in the current format.

Run it once when `FORMAT` rises, and commit the new folder in `stored/`. A released format's folder is never rewritten.
A kind that gains another runtime within a format has a second model, in a folder such as `format-2-later`.
"""

import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import textmill
from tests.classification import cases
from tests.pretrained import tiny
from tests.toys import dataset, number_pairs, trained
from textmill.files import write_json
from textmill.pretrained.finding import FOLDERS
from textmill.runtime.bundle import FORMAT
from textmill.tasks.settings import parse_training
from textmill.training.partner import fit_partner
from textmill.training.saving import save_bundle

STORED = Path(__file__).parent / "stored"
_TRANSLATORS = {
    "gru": ({"embedding": 12, "encoder": 8, "decoder": 16, "dropout": 0}, "words"),
    "transformer": (
        {"encoder_layers": 1, "decoder_layers": 1, "width": 16, "heads": 2, "feed_forward": 16, "dropout": 0},
        "subwords",
    ),
}
_CLASSIFIERS = {
    "char-mlp": ({"embedding": 4, "hidden": [6, 4]}, "characters"),
    "textcnn": ({"embedding": 4, "filters": 3}, "characters"),
    "ngram": ({"bits": 10}, "characters"),
    "perceptron": ({}, "numbers"),
    "mlp": ({"hidden": [4]}, "numbers"),
    "conv2d": ({"channels": [2, 2]}, "numbers"),
}


def store(folder):
    for kind, (settings, tokens) in _TRANSLATORS.items():
        data = dataset(*number_pairs(200, longest=3), tokens, lowercase=tokens == "words")
        model = trained({"kind": kind} | settings, *data, epochs=40, lr=0.02, batch_tokens=150)
        _save(model, folder / kind, ["one two", "six five four", "three"])
    for kind, (settings, tokens) in _CLASSIFIERS.items():
        model = cases.fit({"kind": kind} | settings, tokens, cases.rows(tokens, 100, noise=0.2))
        _save(model, folder / kind, cases.rows(tokens, 3, seed=1)[0])
    with TemporaryDirectory() as scratch, chdir(scratch):
        codec, rows = tiny.borrowed(tiny.save_encoder(FOLDERS / "bert"), *tiny.tickets(90))
        model = trained({"kind": "encoder"}, codec, rows, lr=0.005)
        model.partner = fit_partner(codec, rows, rows, parse_training(model.Training, {}, "train"), learn_valid=False)
        model.partner_weight.fill_(0.5)
        _save(model, folder / "encoder", tiny.tickets(3, seed=1)[0])
        data = tiny.borrowed(tiny.save_translator(FOLDERS / "t5"), *number_pairs(200, longest=1), "translation")
        model = trained({"kind": "seq2seq", "dropout": 0}, *data, epochs=30, lr=0.01, batch_tokens=200)
        _save(model, folder / "seq2seq", ["five", "three"])


def _save(model, folder, texts):
    save_bundle(model, folder)
    found = zip(texts, textmill.load(folder).rank(texts), strict=True)
    write_json(folder / "answers.json", [[text, one.text, round(one.score, 5)] for text, one in found])


if __name__ == "__main__":
    shutil.rmtree(current := STORED / f"format-{FORMAT}", ignore_errors=True)
    store(current)
