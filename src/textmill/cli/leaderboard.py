"""What `textmill compare` shows of the runs in the workspace."""

import sys
from collections import Counter
from typing import Any

from textmill.cli.tables import Board
from textmill.config import choose
from textmill.errors import UserError
from textmill.evaluation.comparison import Standing, leaderboards
from textmill.evaluation.results import read_evaluation
from textmill.evaluation.scorers import SCORERS
from textmill.files import read_json
from textmill.tracking.journal import evaluation_key, read_journal
from textmill.workspace.layout import model_dir, run_dir
from textmill.workspace.params import read_params


def leaderboard(runs: list[str]) -> list[Board]:
    """Of these runs, or with none of every evaluated run."""
    known, evaluations = read_params()["runs"], []
    for run in dict.fromkeys(runs or filter(lambda run: run_dir(run).exists(), known)):
        try:
            evaluations.append(read_evaluation(choose(run, known, "run")))
        except UserError as error:
            if runs:
                raise
            print(f"warning: {error}", file=sys.stderr)
    if not evaluations:
        raise UserError("no run has results here yet; run `dvc repro`, or `dvc pull`")
    ranked = leaderboards(evaluations)
    boards, sources = list(map(_describe, ranked)), Counter(board[0].evaluation["source"] for board in ranked)
    if apart := list(sources) if runs and len(sources) > 1 else [name for name in sources if sources[name] > 1]:
        boards.append(
            Board(f"Runs in different tables ({', '.join(apart)}) were scored on different rows, and are not ranked.")
        )
    return boards


def _describe(board: list[Standing]) -> Board:
    best = board[0].evaluation
    scale, titles = SCORERS[best["task"]].scale, SCORERS[best["task"]].headline
    first, *others = titles.values()
    table = [
        ["run", first, "95% interval", *others, "parameters", "MB", "train s", "rows/s"],
        *(_row(one.evaluation, scale, titles) for one in board),
    ]
    folded = f"cv_{next(iter(titles))}"
    if any(folded in one.evaluation["metrics"] for one in board):
        cells = [_cross_validated(one.evaluation, folded, scale) for one in board]
        for row, cell in zip(table, ["cross-validated", *cells], strict=True):
            row.insert(3, cell)
    remarks = [
        f"{best['run']} against {one.evaluation['run']}: {one.lead.shown(scale)}: "
        + ("a real lead" if one.lead.is_real else "could be chance")
        for one in board
        if one.lead
    ]
    return Board(f"{best['source']}: {best['metrics']['examples']:,} {best['split']} rows", table, remarks)


def _row(evaluation: dict[str, Any], scale: int, titles: dict[str, str]) -> list[str]:
    run = evaluation["run"]
    first, *others = (f"{evaluation['metrics'][name] * scale:.2f}" for name in titles)
    record = read_json(run_dir(run) / "run.json")
    size = sum(file.stat().st_size for file in model_dir(run).rglob("*.*"))
    timed = read_journal(record["key"]).points | read_journal(evaluation_key(evaluation)).points
    forms = {"train_seconds": ",.1f", "predict_rows_per_second": ",.0f"}
    speeds = [format(timed[name, 0][0], form) if (name, 0) in timed else "-" for name, form in forms.items()]
    interval = _interval(evaluation, next(iter(titles)), scale)
    return [run, first, interval, *others, f"{record['parameters']:,}", f"{size / 1e6:.2f}", *speeds]


def _cross_validated(evaluation: dict[str, Any], name: str, scale: int) -> str:
    if name not in evaluation["metrics"]:
        return "-"
    return f"{evaluation['metrics'][name] * scale:.2f} ({_interval(evaluation, name, scale)})"


def _interval(evaluation: dict[str, Any], name: str, scale: int) -> str:
    return " to ".join(f"{end * scale:.2f}" for end in evaluation["intervals"][name])
