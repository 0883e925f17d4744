"""`textmill tune`: a search of one run's settings, with its progress, its record in MLflow and its outcome."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.evaluation.overlap import counted
from textmill.evaluation.refit import Pool
from textmill.evaluation.scorers import SCORERS
from textmill.evaluation.tuning.clock import OutOfTime, until
from textmill.evaluation.tuning.history import History, Settings, Trial
from textmill.evaluation.tuning.search import Outcome, Search
from textmill.evaluation.tuning.space import Space, current_settings, search_space
from textmill.evaluation.tuning.trials import TRIALS, Trials
from textmill.evaluation.tuning.verdict import FEWEST_FOLDS, FOLDS
from textmill.files import hash_files, listed
from textmill.pipeline.fingerprints import stage_code
from textmill.runtime.codecs.codec import load_codec
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.kinds import Takes
from textmill.serving.modules import model_class, naming_the_line
from textmill.sources.folds import make_folds
from textmill.sources.rows import column_names, read_blocks
from textmill.tasks.choice import task_of
from textmill.tracking.trials import Mirror
from textmill.training.fit import Data, set_up
from textmill.workspace.layout import CODE, tensors_dir, tokens_dir, tuning_dir, vocab_dir
from textmill.workspace.params import read_entry, split_settings

_LINE_SECONDS = 3


def search_settings(run: str, entry: dict[str, Any], deadline: float, mirror: Mirror) -> Settings:
    """The settings that are really better than the run's own, or none."""
    try:
        with until(deadline):
            trials, space, own, key = _plan(run, entry)
    except OutOfTime:
        print("The time ran out before the first trial; give more --minutes.")
        return {}
    if not len(trials.data.valid) or len(trials.folds) < FEWEST_FOLDS:
        print(f"{run} has too few different rows, groups or dates to tell a gain from chance.")
        return {}
    history = History.open(tuning_dir(run) / key)
    report = _Report(trials, history, deadline, mirror)
    source = read_entry("datasets", entry["dataset"])["source"]
    mirror.follow(history.folder, run, source, report.metric, {"dataset": entry["dataset"], "search": space})
    print(f"Tuning {run} on {len(trials.data.train):,} train and {len(trials.data.valid):,} validation rows.")
    print(f"Searching {', '.join(space)}.", flush=True)
    if len(history.trials) > 1:
        print(f"Going on from {counted(len(history.trials), 'earlier trial')}.", flush=True)
    outcome = Search(trials, space, own, history, deadline, report.trial, report.fold).run()
    report.conclude(outcome)
    return outcome.best.settings if outcome.best and outcome.verdict and outcome.verdict.is_real else {}


def _plan(run: str, entry: dict[str, Any]) -> tuple[Trials, Space, Settings, str]:
    """The last is the search's key, which names its data, its code and its settings."""
    where, dataset, name = f"runs.{run}", entry["dataset"], entry["model"]["kind"]
    folders = vocab_dir(dataset), tensors_dir(dataset, "train"), tensors_dir(dataset, "valid")
    data = Data(load_codec(folders[0]), *map(Examples.load, folders[1:]))
    kind = model_class(name, CODE, f"{where}.model.kind")
    if not task_of(data.codec.schema).takes(Takes(kind.task, kind.reads)) or data.codec.tokenize.kind not in kind.reads:
        raise UserError(f"{where}: {name} cannot read the dataset {dataset}; run `dvc repro numericalize@{dataset}`")
    with naming_the_line(CODE, where):
        model, config = set_up(kind, entry, data.codec, data.train, where)
        configs = {"model": model.config, "train": config}
        space, now = search_space(kind, configs, model.defaults(data.train)), current_settings(configs)
    code = stage_code("train").add_kind(name, CODE).add_library("evaluation.tuning.trials")
    given = entry | {"evaluate": split_settings(entry, f"{where}.evaluate")[1]}
    files = [*(file for folder in folders for file in listed(folder)), *_tables(dataset)]
    identity = [run, hash_files(*files), code.digest(), now, given, repr(space)]
    key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    train = _tables(dataset)[0]
    columns = [column for column in column_names(train) if not column.endswith("_tokens")]
    pool = Pool(data.codec.schema, read_blocks(train, columns))
    if len(pool) != len(data.train):
        raise UserError(f"the dataset {dataset} is only partly prepared; run `dvc repro numericalize@{dataset}`")
    folds = make_folds(pool.ties, FOLDS)
    trials = TRIALS[data.codec.schema.task](kind, given, data, tokens_dir(dataset), code.own, config.seed, folds)
    return trials, space, {name: now[name] for name in space}, key


def _tables(dataset: str) -> list[Path]:
    return [tokens_dir(dataset) / f"{split}.parquet" for split in ("train", "valid")]


class _Report:
    """A line for each new best, and for other trials one every few seconds."""

    def __init__(self, trials: Trials, history: History, deadline: float, mirror: Mirror) -> None:
        scorer = SCORERS[trials.data.codec.schema.task]
        self.metric, title = next(iter(scorer.headline.items()))
        weighted = (trials.entry["train"] or {}).get("class_weights", "none") not in ("none", "auto")
        self._title, self._scale = "weighted " * weighted + title.removesuffix(" %"), scorer.scale
        self._history, self._deadline, self._mirror, self._shown_at = history, deadline, mirror, 0.0

    def trial(self, trial: Trial) -> None:
        self._mirror.update()
        merits = [one.merit for one in self._history.trials[: trial.number] if one.merit is not None]
        best = trial.merit is not None and all(trial.merit > merit for merit in merits)
        result = trial.failure.partition("\n")[0][:200]
        if trial.merit is not None and trial.score is not None:
            result = f"merit {trial.merit * self._scale:.2f}, {self._title} {trial.score * self._scale:.2f}"
        note = ", the run's own settings" if not trial.number else ", the best so far" * best
        self._line(f"trial {trial.number}: {result}{note}", always=best or not trial.number)

    def fold(self, trial: Trial, fold: int) -> None:
        self._line(f"training trial {trial.number} again, for fold {fold + 1}", always=False)

    def conclude(self, outcome: Outcome) -> None:
        (best, verdict), trials = outcome, self._history.trials
        figures, again = {"trials": float(len(trials))}, "Tune again, with more --minutes, to go on from here."
        if not best:
            tried = sum(trial.merit is not None for trial in trials[1:])
            summary = f"None of {counted(tried, 'trial')} beat the run's own settings on the validation rows."
            summary = summary if tried else f"No trial of other settings came to an end. {again}"
        elif not verdict:
            summary = f"Trial {best.number} leads on the validation rows, but its lead is not tested yet. {again}"
        else:
            new, old = (score * self._scale for score in verdict.scores)
            figures |= {f"folds_{self.metric}_tuned": verdict.scores[0], f"folds_{self.metric}": verdict.scores[1]}
            summary = (
                f"Trial {best.number} of {len(trials)} was tested again with {verdict.folds} new seeds, on "
                f"{verdict.rows:,} held-out training rows.\nIts {self._title} is {new:.2f}, against {old:.2f} for the "
                f"run's own settings: {'a real gain' if verdict.is_real else 'no gain beyond chance'}."
            )
        self._mirror.conclude(summary, figures)
        print(summary)

    def _line(self, text: str, always: bool) -> None:
        if always or time.monotonic() - self._shown_at >= _LINE_SECONDS:
            self._shown_at = time.monotonic()
            minutes, seconds = divmod(max(0, round(self._deadline - self._shown_at)), 60)
            print(f"{minutes:3}:{seconds:02} left  {text}", flush=True)
