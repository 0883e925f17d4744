"""`textmill audit`: from a run of `params.yaml` to files that are no stage's outputs, so that DVC ignores them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from textmill.config import parse
from textmill.evaluation.audit import Audit, audit_rows
from textmill.evaluation.growth import draw
from textmill.evaluation.refit import Pool, Recipe
from textmill.evaluation.spreadsheet import writing_csv, writing_predictions
from textmill.files import read_json, replacing
from textmill.pipeline.check import check_params
from textmill.pipeline.tokenize import tokenize_block
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.sources.fetch import fetch, parse_source
from textmill.sources.files import FilesSource
from textmill.sources.rows import column_names, read_blocks
from textmill.sources.settings import Source
from textmill.workspace.layout import results_dir, source_dir
from textmill.workspace.params import read_entry

SUSPECTS, CURVE_TABLE, CURVE_PICTURE = "suspects.csv", "more_rows.csv", "more_rows.png"


def run_audit(run: str) -> Audit:
    entry = read_entry("runs", run)
    check_params()
    dataset, key = read_entry("datasets", entry["dataset"]), f"datasets.{entry['dataset']}"
    tokenize = parse(TokenizeConfig, dataset["tokenize"], f"{key}.tokenize")
    recipe = Recipe(run, entry, tokenize, parse(VocabConfig, dataset["vocab"], f"{key}.vocab"))
    source = parse_source(dataset["source"], read_entry("sources", dataset["source"]))
    schema = source.describe()
    with _fetched(dataset["source"], source) as folder:
        tables = [folder / "train.parquet", folder / "valid.parquet"]
        blocks = (block for table in tables for block in read_blocks(table, column_names(table)))
        pool = Pool(schema, (tokenize_block(block, schema, tokenize) for block in blocks))
        splits = read_json(folder / "summary.json")["splits"]
    if not splits["valid"]["carved"]:  # A line alone would not say which of the two files it is in.
        pool.columns["split"] = [split for split in ("train", "valid") for _ in range(splits[split]["rows"])]
    audit = audit_rows(recipe, pool)
    _write(results_dir(run), audit, pool)
    return audit


@contextmanager
def _fetched(name: str, source: Source) -> Iterator[Path]:
    """The user's own files are read anew, so that the lines are today's. Only a download is not repeated."""
    files = [*source.train, *(source.valid or ())] if isinstance(source, FilesSource) else []
    earlier = source_dir(name) / "train.parquet"
    remote = source.kind == "hub" or any(not isinstance(file, str) for file in files)
    if remote and earlier.is_file() and "line" in column_names(earlier):
        yield source_dir(name)
    else:
        with TemporaryDirectory() as scratch:
            fetch(name, source, Path(scratch, name))
            yield Path(scratch, name)


def _write(folder: Path, audit: Audit, pool: Pool) -> None:
    if audit.suspects:
        with writing_predictions(folder / SUSPECTS, pool.columns) as write:
            for part in audit.suspects.ranked():
                write(*part)
    with writing_csv(folder / CURVE_TABLE, ("rows", "score", "low", "high")) as write_rows:
        for point in audit.curve.points:
            write_rows([[str(point.rows), *(f"{value:.2f}" for value in (point.score, *point.interval))]])
    with replacing(folder / CURVE_PICTURE) as scratch:
        scratch.write_bytes(draw(audit.curve))
