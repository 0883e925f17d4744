"""Learn a dataset's vocabulary, labels and scaling from its training split."""

import sys

from textmill.config import parse, read_entry
from textmill.errors import exit_on_user_error
from textmill.layout import tokens_dir, vocab_dir
from textmill.prepare.fitting import build_vocab
from textmill.text.codec import VocabConfig

with exit_on_user_error():
    dataset = sys.argv[1]
    config = parse(VocabConfig, read_entry("datasets", dataset)["vocab"], f"datasets.{dataset}.vocab")
    build_vocab(tokens_dir(dataset), vocab_dir(dataset), config)
