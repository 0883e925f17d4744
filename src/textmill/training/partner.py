"""Fitting the `ngram` model that votes beside an encoder."""

from dataclasses import replace
from typing import Any

from textmill.models.base.hardware import choose_hardware
from textmill.models.ngram import Ngram
from textmill.runtime.codecs.codec import Codec, LabelCodec, VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.codecs.vocabulary import Characters, count_tokens, most_frequent
from textmill.runtime.partner import Partner, spelled, spellings_in, token_texts
from textmill.tasks.settings import parse_training
from textmill.training.loop import Trainer


def fit_partner(codec: Codec, train: Examples, valid: Examples, config: Any, learn_valid: bool) -> Partner:
    """On the encoder's own rows, with each token spelled out in characters. `config` is the encoder's `train`."""
    assert isinstance(codec, LabelCodec)
    vocab = VocabConfig(lowercase=True)
    counts = count_tokens([token_texts(codec)], "characters", lowercase=True)
    characters = codec.columns.over(Characters(most_frequent(counts, 1), lowercase=True))
    own_codec = replace(codec, tokenize=TokenizeConfig(kind="characters"), vocab=vocab, inputs=characters.side)
    spellings = spellings_in(own_codec, codec)
    train, valid = (Examples(spelled(rows.inputs, spellings), rows.targets) for rows in (train, valid))
    model = Ngram(Ngram.Config(kind="ngram"), own_codec)
    settings = {"seed": config.seed, "class_weights": config.class_weights, "learn_valid": learn_valid}
    plan = parse_training(Ngram.Training, settings, "train", model.defaults(train))
    Trainer(model, plan, choose_hardware("cpu", "float32")).fit(train, valid)
    return Partner(spellings, model, model.of_sets)
