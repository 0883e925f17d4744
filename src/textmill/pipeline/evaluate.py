"""The evaluate stage: one run's model on held-out rows, to `results/RUN/`."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from textmill.errors import UserError
from textmill.evaluation import plots
from textmill.evaluation.doubt import too_few_rows
from textmill.evaluation.findings import Findings
from textmill.evaluation.overlap import TrainRows, counted, data_warnings
from textmill.evaluation.report import figure, headline, render_report
from textmill.evaluation.results import seal
from textmill.evaluation.scorer import Scorer, Subject
from textmill.evaluation.scorers import SCORERS
from textmill.evaluation.spreadsheet import writing_csv, writing_predictions
from textmill.files import read_json, replacing, replacing_dir, write_json
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.memory import keep_freed_memory
from textmill.serving.loading import load_predictor
from textmill.shipping.copying import prediction_code
from textmill.sources.rows import Block, column_names, read_blocks
from textmill.sources.summary import split_warnings
from textmill.workspace.layout import CODE, model_dir, results_dir, run_dir, tokens_dir
from textmill.workspace.params import evaluate_config, read_entry, split_settings

_WARM_UP_ROWS = 10
"""Loading a tokenizer is no part of a model's speed, nor is the library that `ngram` loads for more than eight rows."""


def run_evaluate(run: str) -> dict[str, float]:
    """Write the run's result files. Return the timings, which none of them may hold."""
    started, entry, key = time.perf_counter(), read_entry("runs", run), f"runs.{run}.evaluate"
    dataset = entry["dataset"]
    source, tokens = read_entry("datasets", dataset)["source"], tokens_dir(dataset)
    split, settings = split_settings(entry, key)
    keep_freed_memory()
    bundle = open_bundle(model_dir(run), CODE)
    predictor = load_predictor([bundle], settings, key)
    record, summary = read_json(run_dir(run) / "run.json"), read_json(tokens / "summary.json")["splits"]
    if not (rows := summary[split]["rows"]):
        raise UserError(f"sources.{source} has no {split} rows to score; add more different rows, or a {split} file")
    learned = ["train", "valid"] if record["params"]["train"].get("learn_valid") else ["train"]
    if split in learned:
        raise UserError(
            f"{key}.split: the model has trained on the {split} rows; set runs.{run}.train.learn_valid to false"
        )

    scorer = SCORERS[predictor.task](predictor, Subject(bundle, tokens, summary, split))
    given = ["train", "valid"] if split == "test" and summary["valid"]["carved"] else learned
    train = TrainRows.read((tokens / f"{name}.parquet" for name in given), predictor.codec.schema)
    seen, seconds = _score(scorer, tokens / f"{split}.parquet", train, results_dir(run) / "predictions.csv")
    found = Findings({"examples": rows, "seen_in_train": int(seen.sum())})
    found.pictures["curves"] = plots.learning_curves(record["history"], record["best_epoch"])
    scorer.finish(seen, found)
    if folds := evaluate_config(entry, key).folds:
        _cross_validate(run, entry, predictor.codec, folds, found)
    found.warnings += filter(None, [too_few_rows(scorer, found, run, split)])
    if seen.any():
        share = f"{counted(int(seen.sum()), 'input')} of {rows:,}"
        rest = "No score here says how new inputs fare." if seen.all() else "The unseen score leaves them out."
        found.warnings.append(f"{split}: {share} also in train, as they are or in another spelling. {rest}")
    if scorer.one_right_answer and train.conflicting:
        found.warnings.append(f"train: {counted(train.conflicting, 'input')} with conflicting labels.")
    found.warnings += data_warnings(read_json(results_dir(dataset) / "dataset.json"))
    found.warnings += split_warnings(summary)

    evaluation = {
        "run": run,
        "source": source,
        "task": predictor.task,
        "split": split,
        "rows_digest": summary[split]["digest"],
        "code": prediction_code(bundle).digest(),
        "settings": predictor.settings.model_dump(mode="json"),
        "metrics": {name: round(value, 6) for name, value in sorted(found.metrics.items())},
        "intervals": {name: [round(end, 6) for end in ends] for name, ends in sorted(found.intervals.items())},
        "warnings": found.warnings,
    } | found.details
    _write(run, record, evaluation, found)
    print(f"{run} on {counted(rows, f'{split} row')}: {headline(evaluation)}. See {results_dir(run) / 'report.html'}")
    for name in (name for name in found.intervals if name.startswith("cv_")):
        low, high = (scorer.scale * end for end in found.intervals[name])
        print(f"{figure(name, found.metrics[name])}, with a 95% interval from {low:.2f} to {high:.2f}")
    return {"predict_rows_per_second": rows / seconds, "evaluate_seconds": time.perf_counter() - started}


def _cross_validate(run: str, entry: dict[str, Any], codec: Codec, folds: int, found: Findings) -> None:
    """Only this imports torch, if the model itself needs none."""
    from textmill.evaluation.cross_validation import cross_validate
    from textmill.evaluation.refit import Pool, Recipe

    tables = [tokens_dir(entry["dataset"]) / f"{split}.parquet" for split in ("train", "valid")]
    pool = Pool(codec.schema, (block for table in tables for block in read_blocks(table, column_names(table))))
    cross_validate(Recipe(run, entry, codec.tokenize, codec.vocab), pool, folds, found)


def _score(scorer: Scorer, table: Path, train: TrainRows, out: Path) -> tuple[np.ndarray, float]:
    """Write the predictions. Return which inputs are in train, and the seconds spent predicting."""
    seen: list[np.ndarray] = []
    seconds = 0.0
    with writing_predictions(out, column_names(table)) as write, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* over the model's limit")  # The report counts them.
        for block in _blocks(table, scorer.block_rows):
            if not seen:
                scorer.predict(block["input"][:_WARM_UP_ROWS])
            started = time.perf_counter()
            answers = scorer.predict(block["input"])
            seconds += time.perf_counter() - started
            write(block, scorer.add(block, answers), scorer.scores(answers))
            seen.append(train.holds(block["input"]))
    return np.concatenate(seen), seconds


def _blocks(table: Path, rows: int) -> Iterator[Block]:
    for block in read_blocks(table, column_names(table)):
        for start in range(0, len(block["input"]), rows):
            yield {name: cells[start : start + rows] for name, cells in block.items()}


def _write(run: str, record: dict[str, Any], evaluation: dict[str, Any], found: Findings) -> None:
    folder, history = results_dir(run), record["history"]
    with replacing_dir(folder / "plots") as scratch:
        for name, picture in (found.pictures | {shown.name: plots.heatmap(shown) for shown in found.heatmaps}).items():
            (scratch / f"{name}.png").write_bytes(picture)
    with writing_csv(folder / "curves.csv", list(history[0])) as write:
        write([str(row[name]) for name in history[0]] for row in history)
    with replacing(folder / "report.html") as scratch:
        scratch.write_bytes(render_report(record, evaluation, found).encode())
    prefix = "" if evaluation["split"] == "test" else "valid_"
    write_json(folder / "metrics.json", {prefix + name: value for name, value in evaluation["metrics"].items()})
    seal(run, evaluation)
