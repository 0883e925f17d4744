"""The tokenize stage: raw splits to the same rows with their tokens beside them."""

import shutil

from textmill.config import parse
from textmill.files import read_json, replacing_dir, write_json
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.sources.rows import Block, column_names, read_blocks, write_rows
from textmill.tasks.choice import task_of
from textmill.workspace.layout import SPLITS, source_dir, tokens_dir
from textmill.workspace.params import read_entry


def run_tokenize(dataset: str) -> None:
    entry, out = read_entry("datasets", dataset), tokens_dir(dataset)
    source, config = (
        source_dir(entry["source"]),
        parse(TokenizeConfig, entry["tokenize"], f"datasets.{dataset}.tokenize"),
    )
    schema = Schema(**read_json(source / "schema.json"))
    with replacing_dir(out) as folder:
        for split in SPLITS:
            table = source / f"{split}.parquet"
            columns = column_names(table)
            blocks = (tokenize_block(block, schema, config) for block in read_blocks(table, columns))
            write_rows(folder / table.name, [*columns, "input_tokens", "target_tokens"], blocks)
        write_json(folder / "tokenizer.json", config.model_dump())
        for name in "schema.json", "summary.json":
            shutil.copyfile(source / name, folder / name)


def tokenize_block(block: Block, schema: Schema, config: TokenizeConfig) -> Block:
    task = task_of(schema)
    inputs, targets = task.tokenize_inputs(block["input"], config), task.tokenize_targets(block["target"], config)
    return block | {"input_tokens": inputs, "target_tokens": targets}
