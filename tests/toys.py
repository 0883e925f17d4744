"""Small made-up data, and models trained on it in memory."""

import random

import torch

from textmill.pipeline.tokenize import tokenize_block
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.runtime.searching import TranslationSettings
from textmill.runtime.translating import TranslationPredictor
from textmill.serving.modules import model_class
from textmill.serving.with_torch import TorchSearcher
from textmill.tasks.choice import task_of
from textmill.training.fit import Data, Supervision, fit, set_up

DIGITS = {"one": "Eins", "two": "Zwei", "three": "Drei", "four": "Vier", "five": "Fünf", "six": "Sechs"}
GRU = {"kind": "gru", "embedding": 24, "encoder": 16, "decoder": 32, "dropout": 0.0}
TRANSFORMER = {
    "kind": "transformer",
    "encoder_layers": 1,
    "decoder_layers": 2,
    "width": 32,
    "feed_forward": 48,
    "dropout": 0.0,
}
TRANSLATORS = [TRANSFORMER, *(GRU | {"attention": kind} for kind in ("dot", "general", "additive", "none"))]


def name_of(model):
    return model.get("attention", model["kind"])


def number_pairs(count, seed=0, longest=5):
    rng = random.Random(seed)
    sources = [rng.choices(list(DIGITS), k=rng.randint(1, longest)) for _ in range(count)]
    return [" ".join(words) for words in sources], [" ".join(DIGITS[word] for word in words) for words in sources]


def dataset(inputs, targets, kind="subwords", task="translation", max_length=None, **vocab):
    schema = Schema(task=task, inputs=("text",), target="target")
    tokenize = TokenizeConfig(kind=kind, max_length=max_length)
    block = tokenize_block({"input": inputs, "target": targets}, schema, tokenize)
    codec = task_of(schema).fit_codec(
        tokenize, VocabConfig(**vocab), lambda: [block["input_tokens"]], lambda: [block["target_tokens"]]
    )
    return codec, codec.trim(
        Examples(codec.inputs.encode(block["input_tokens"]), codec.targets.encode(block["target_tokens"]))
    )


def trained(model, codec, examples, log=None, checkpoints=None, valid=None, code=None, **train):
    """`code` is a folder whose `models/` may hold the kind."""
    settings = {"model": model, "train": {"precision": "float32", "device": "cpu"} | train}
    data = Data(codec, examples, valid or examples)
    return fit(model_class(model["kind"], code), settings, data, lambda *plan: Supervision(log, checkpoints)).model


def planned(model, train, codec, examples):
    """The new model and its `train` settings."""
    return set_up(model_class(model["kind"]), {"model": model, "train": train}, codec, examples)


def untrained(model, codec, examples, **train):
    return planned(model, train, codec, examples)[0]


def scrambled(model, codec, examples):
    """With every weight random, since a new Transformer's layers do nothing."""
    built = untrained(model, codec, examples)
    for parameter in built.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return built


def translator_of(model, **settings):
    """A predictor that decodes with the model's own code."""
    search = TranslationSettings(**settings)
    searcher = TorchSearcher([model.eval().requires_grad_(False)], search.shortlist)
    return TranslationPredictor(model.codec, searcher, search)
