"""The vocab stage: everything that is learned from the text, which is only ever the training split."""

from collections.abc import Iterable, Sequence
from functools import partial

from textmill.config import parse
from textmill.files import read_json, replacing_dir
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.sources.rows import read_blocks
from textmill.tasks.choice import task_of
from textmill.workspace.layout import tokens_dir, vocab_dir
from textmill.workspace.params import read_entry


def run_vocab(dataset: str) -> None:
    def column(name: str) -> Iterable[Sequence[str]]:
        return (block[name] for block in read_blocks(tokens / "train.parquet", [name]))

    tokens = tokens_dir(dataset)
    config = parse(VocabConfig, read_entry("datasets", dataset)["vocab"], f"datasets.{dataset}.vocab")
    task, tokenize = (
        task_of(Schema(**read_json(tokens / "schema.json"))),
        TokenizeConfig(**read_json(tokens / "tokenizer.json")),
    )
    codec = task.fit_codec(tokenize, config, partial(column, "input_tokens"), partial(column, "target_tokens"))
    with replacing_dir(vocab_dir(dataset)) as folder:
        codec.save(folder)
