"""The vocab stage: everything that is learned from the text, which is only ever the training split."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from textmill.errors import UserError
from textmill.files import read_json, replacing_dir
from textmill.prepare.vectors import find_vectors
from textmill.rows import read_blocks
from textmill.schema import Schema
from textmill.text.casing import learn_casing
from textmill.text.codec import Codec, Side, VocabConfig
from textmill.text.labels import Labels
from textmill.text.numbers import fit_scaler
from textmill.text.subwords import learn_subwords
from textmill.text.tokenizer import TokenizeConfig
from textmill.text.vocabulary import Characters, Vocabulary, Words, count_tokens, most_frequent

Column = Callable[[], Iterable[Sequence[str]]]
"""Starts a pass over one column of the training split, a block at a time."""
_MOST_WORDS = 100_000


def build_vocab(tokens: Path, out: Path, config: VocabConfig) -> Codec:
    def column(name: str) -> Iterable[Sequence[str]]:
        return (block[name] for block in read_blocks(tokens / "train.parquet", [name]))

    schema = Schema(**read_json(tokens / "schema.json"))
    tokenize = TokenizeConfig(**read_json(tokens / "tokenizer.json"))
    codec = fit_codec(schema, tokenize, config, partial(column, "input_tokens"), partial(column, "target_tokens"))
    with replacing_dir(out) as folder:
        codec.save(folder)
    return codec


def fit_codec(schema: Schema, tokenize: TokenizeConfig, config: VocabConfig, inputs: Column, targets: Column) -> Codec:
    make = partial(Codec, schema, tokenize, config)
    if config.vectors is not None:
        if (schema.task, tokenize.kind) != ("classification", "words"):
            raise UserError("vocab.vectors: only a classifier's words can have pretrained vectors; remove the key")
        words, vectors = _fit_pretrained(inputs, config.vectors, config)
        return make(words, _fit_labels(targets), vectors=vectors)
    if schema.task == "classification":
        side: Side
        if schema.numeric:
            side = fit_scaler(inputs(), len(schema.inputs), config.scaling)
        else:
            side = _fit_vocabulary(inputs, tokenize.kind, config)
        return make(side, _fit_labels(targets))
    if tokenize.kind == "subwords":
        joint = _fit_vocabulary(lambda: chain(inputs(), targets()), "subwords", config)
        return make(joint, joint)
    source, target = (_fit_vocabulary(column, tokenize.kind, config) for column in (inputs, targets))
    recase = tokenize.kind == "words" and config.lowercase
    return make(source, target, learn_casing(targets(), target.ids) if recase else None)


def _fit_vocabulary(column: Column, kind: str, config: VocabConfig) -> Vocabulary:
    if kind == "subwords":
        return learn_subwords(column, config.size, config.lowercase)
    counts = count_tokens(column(), kind, config.lowercase)
    if kind == "words":
        return Words(most_frequent(counts, config.min_freq or 2, config.size or _MOST_WORDS), config.lowercase)
    return Characters(most_frequent(counts, config.min_freq or 1, config.size), config.lowercase)


def _fit_pretrained(column: Column, name: str, config: VocabConfig) -> tuple[Words, np.ndarray]:
    """By default a word seen once is kept if it has a vector. The other rare ones teach `<unk>`."""
    counts, size = count_tokens(column(), "words", config.lowercase), config.size or _MOST_WORDS
    found = find_vectors(name, Words(most_frequent(counts, config.min_freq or 1, size)).ids)
    kept = {word: count for word, count in counts.items() if word in found or count >= (config.min_freq or 2)}
    words = Words(most_frequent(kept, 1, size), config.lowercase)
    vectors = np.zeros((len(words), len(next(iter(found.values())))), np.float32)
    for word, vector in found.items():
        vectors[words.ids[word]] = vector
    return words, vectors


def _fit_labels(column: Column) -> Labels:
    names = sorted(set(chain.from_iterable(column())))
    if len(names) < 2:
        raise UserError(f"a classifier needs two classes or more, but the training rows have only {names}")
    return Labels(names)
