"""`evaluation.json`: what was scored, and the hashes that show whether the files beside it still belong together."""

from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.files import hash_files, listed, read_json, write_json
from textmill.workspace.layout import model_dir, results_dir, run_dir


def result_files(run: str) -> list[Path]:
    folder = results_dir(run)
    named = [folder / name for name in ("metrics.json", "predictions.csv", "curves.csv", "report.html")]
    return named + listed(folder, "plots/*.png")


def seal(run: str, evaluation: dict[str, Any]) -> None:
    """Call it once everything else has been written."""
    write_json(results_dir(run) / "evaluation.json", evaluation | {"sha256": _hashes(run)})


def read_evaluation(run: str) -> dict[str, Any]:
    remedy = f"run `dvc repro evaluate@{run}`, or `dvc pull`"
    try:
        evaluation: dict[str, Any] = read_json(results_dir(run) / "evaluation.json")
        sealed, found = evaluation["sha256"], _hashes(run)
    except FileNotFoundError:
        raise UserError(f"{run} has no results here; {remedy}") from None
    except ValueError, KeyError, TypeError:
        raise UserError(f"{run} has a damaged evaluation.json; {remedy}") from None
    if changed := sorted(name for name in sealed | found if sealed.get(name) != found.get(name)):
        raise UserError(f"{changed[0]} has changed since {run} was evaluated; {remedy}")
    return evaluation


def _hashes(run: str) -> dict[str, str]:
    files = run_dir(run) / "run.json", model_dir(run) / "bundle.json", *result_files(run)
    return {path.as_posix(): hash_files(path) for path in files}
