"""Split a source's texts into tokens. (A file named `tokenize.py` would hide Python's own.)"""

import sys

from textmill.config import choose, parse, read_entry, read_params
from textmill.errors import exit_on_user_error
from textmill.layout import source_dir, tokens_dir
from textmill.prepare.tokenization import tokenize_source
from textmill.text.tokenizer import TokenizeConfig

with exit_on_user_error():
    dataset = sys.argv[1]
    entry, key = read_entry("datasets", dataset), f"datasets.{dataset}"
    source = choose(entry["source"], read_params()["sources"], f"{key}.source")
    config = parse(TokenizeConfig, entry["tokenize"], f"{key}.tokenize")
    tokenize_source(source_dir(source), tokens_dir(dataset), config, f"{key}.tokenize")
