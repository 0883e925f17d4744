"""Learning a vocabulary from one column of the training split."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from textmill.pretrained.finding import Pretrained, find_pretrained
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.subwords import learn_subwords
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.codecs.vocabulary import Characters, Vocabulary, Words, count_tokens, most_frequent
from textmill.tasks.vectors import find_vectors

Column = Callable[[], Iterable[Sequence[str]]]
"""Starts a pass over one column of the training split, a block at a time."""
_MOST_WORDS = 100_000


def fit_vocabulary(column: Column, kind: str, config: VocabConfig) -> Vocabulary:
    if kind == "subwords":
        return learn_subwords(column, config.size, config.lowercase)
    counts = count_tokens(column(), kind, config.lowercase)
    if kind == "words":
        return Words(most_frequent(counts, config.min_freq or 2, config.size or _MOST_WORDS), config.lowercase)
    return Characters(most_frequent(counts, config.min_freq or 1, config.size), config.lowercase)


def pinned(tokenize: TokenizeConfig) -> tuple[Pretrained, TokenizeConfig]:
    """The pretrained model, and the settings with its exact revision, which is thus part of every later cache key."""
    model = find_pretrained(str(tokenize.pretrained), tokenize.revision)
    return model, tokenize.model_copy(update={"revision": model.revision})


def fit_with_vectors(column: Column, name: str, config: VocabConfig) -> tuple[Words, np.ndarray]:
    """By default a word seen once is kept if it has a vector. The other rare ones teach `<unk>`."""
    counts, size = count_tokens(column(), "words", config.lowercase), config.size or _MOST_WORDS
    found = find_vectors(name, Words(most_frequent(counts, config.min_freq or 1, size)).ids)
    kept = {word: count for word, count in counts.items() if word in found or count >= (config.min_freq or 2)}
    words = Words(most_frequent(kept, 1, size), config.lowercase)
    vectors = np.zeros((len(words), len(next(iter(found.values())))), np.float32)
    for word, vector in found.items():
        vectors[words.ids[word]] = vector
    return words, vectors
