"""The tokenize stage: raw splits to the same rows with their tokens beside them."""

import shutil
from pathlib import Path

from textmill.errors import UserError
from textmill.files import read_json, replacing_dir, write_json
from textmill.layout import SPLITS
from textmill.rows import Block, read_blocks, write_rows
from textmill.schema import Schema
from textmill.text.tokenizer import TokenizeConfig, make_tokenizer

COLUMNS = ("input", "target", "input_tokens", "target_tokens")


def tokenize_source(source: Path, out: Path, config: TokenizeConfig, key: str) -> None:
    schema = Schema(**read_json(source / "schema.json"))
    if schema.numeric != (config.kind == "numbers"):
        holds, choices = ("numbers", "numbers") if schema.numeric else ("text", "words, characters, subwords")
        raise UserError(f"{key}.kind: the source holds {holds}; choose from {choices}")
    with replacing_dir(out) as folder:
        for split in SPLITS:
            blocks = read_blocks(source / f"{split}.parquet", COLUMNS[:2])
            write_rows(folder / f"{split}.parquet", COLUMNS, (tokenize_block(b, schema, config) for b in blocks))
        write_json(folder / "tokenizer.json", config.model_dump())
        for name in "schema.json", "summary.json":
            shutil.copyfile(source / name, folder / name)


def tokenize_block(block: Block, schema: Schema, config: TokenizeConfig) -> Block:
    targets = block["target"]
    if schema.task == "translation":
        targets = make_tokenizer(config.kind, config.target_language)(targets)
    inputs = make_tokenizer(config.kind, config.language)(block["input"])
    return block | {"input_tokens": inputs, "target_tokens": targets}
