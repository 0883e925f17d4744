"""`textmill compare`."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from textmill.errors import UserError

if TYPE_CHECKING:
    from textmill.evaluation.comparison import Standing


def compare(runs: Annotated[list[str] | None, typer.Argument(help="By default every evaluated run.")] = None) -> None:
    """Show a leaderboard for each source, and whether the best run's lead is real."""
    from textmill.config import choose
    from textmill.evaluation.comparison import leaderboards
    from textmill.evaluation.results import read_evaluation
    from textmill.workspace.layout import run_dir
    from textmill.workspace.params import read_params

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
    boards = leaderboards(evaluations)
    print("\n\n".join(map(_describe, boards)))
    sources = Counter(board[0].evaluation["source"] for board in boards)
    if apart := list(sources) if runs and len(sources) > 1 else [name for name in sources if sources[name] > 1]:
        print(f"\nRuns in different tables ({', '.join(apart)}) were scored on different rows, and are not ranked.")


def _describe(board: list["Standing"]) -> str:
    from textmill.evaluation.scorers import SCORERS

    best = board[0].evaluation
    scale, titles = SCORERS[best["task"]].scale, SCORERS[best["task"]].headline
    first, *others = titles.values()
    table = [
        ["run", first, "95% interval", *others, "parameters", "MB", "train s", "rows/s"],
        *(_row(one, scale, titles) for one in board),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in table]
    for standing in board[1:]:
        assert standing.lead
        size, low, high = (value * scale for value in (standing.lead.size, *standing.lead.interval))
        verdict = "a real lead" if standing.lead.p_value < 0.05 else "could be chance"
        figures = f"{size:+.2f} ({low:+.2f} to {high:+.2f}), p = {standing.lead.p_value:.3f}"
        lines.append(f"{best['run']} against {standing.evaluation['run']}: {figures}: {verdict}")
    return "\n  ".join([f"{best['source']}: {best['metrics']['examples']:,} {best['split']} rows", *lines])


def _row(standing: "Standing", scale: int, titles: dict[str, str]) -> list[str]:
    from textmill.files import read_json
    from textmill.tracking.journal import evaluation_key, read_journal
    from textmill.workspace.layout import model_dir, run_dir

    evaluation, run = standing.evaluation, standing.evaluation["run"]
    first, *others = (f"{evaluation['metrics'][name] * scale:.2f}" for name in titles)
    interval = " to ".join(f"{end * scale:.2f}" for end in evaluation["intervals"][next(iter(titles))])
    record, size = (
        read_json(run_dir(run) / "run.json"),
        sum(file.stat().st_size for file in model_dir(run).rglob("*.*")),
    )
    timed = read_journal(record["key"]).points | read_journal(evaluation_key(evaluation)).points
    forms = {"train_seconds": ",.1f", "predict_rows_per_second": ",.0f"}
    speeds = [format(timed[name, 0][0], form) if (name, 0) in timed else "-" for name, form in forms.items()]
    return [run, first, interval, *others, f"{record['parameters']:,}", f"{size / 1e6:.2f}", *speeds]
