"""Small made-up data, and models trained on it in memory."""

import random

from textmill.prepare.fitting import fit_codec

from textmill.models.base.hardware import choose_hardware
from textmill.pipeline.tokenize import tokenize_block
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.training.fit import set_up
from textmill.training.loop import Trainer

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
    codec = fit_codec(
        schema, tokenize, VocabConfig(**vocab), lambda: [block["input_tokens"]], lambda: [block["target_tokens"]]
    )
    return codec, codec.trim(
        Examples(codec.inputs.encode(block["input_tokens"]), codec.targets.encode(block["target_tokens"]))
    )


def trained(model, codec, examples, log=None, checkpoints=None, valid=None, **train):
    built, config = set_up(model, {"precision": "float32"} | train, codec, examples)
    Trainer(built, config, choose_hardware("cpu", config.precision), log, checkpoints).fit(examples, valid or examples)
    return built
