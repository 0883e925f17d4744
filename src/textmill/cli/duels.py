"""What `textmill compare` shows of one model against another."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from textmill.cli.tables import Board
from textmill.errors import UserError
from textmill.evaluation.duel import Duel, duel
from textmill.evaluation.overlap import counted
from textmill.evaluation.scorers import SCORERS
from textmill.project.contenders import Absent, Contenders
from textmill.workspace.params import read_params


@dataclass
class Outcome:
    boards: list[Board] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    worse: bool = False

    def add(self, found: Duel) -> None:
        self.boards.append(_describe(found))
        self.worse |= found.lead.is_real and found.lead.size < 0


def duels(runs: list[str], against: str | None) -> Outcome:
    """Of the two `runs`, or of each with itself at `against`. There, one that fails does not hide the others."""
    if against is None and len(runs) != 2:
        raise UserError("name two models, as in `textmill compare RUN RUN@REF`, or give --against REF")
    if against is not None and "@" in "".join(runs):
        raise UserError("with --against, name the runs without @")
    outcome = Outcome()
    with TemporaryDirectory(prefix="textmill-") as scratch:
        contenders = Contenders(Path(scratch))
        if against is None:
            outcome.add(_duel(contenders, *runs))
            return outcome
        for run in runs or read_params()["runs"]:
            try:
                outcome.add(_duel(contenders, run, f"{run}@{against}"))
            except Absent:
                outcome.boards.append(Board(f"{run} is new: {against} has no such run to compare it with."))
            except UserError as error:
                outcome.boards.append(Board(f"{run} could not be compared: {error}"))
                outcome.errors.append(str(error))
    outcome.boards = outcome.boards or [Board("The project has no runs.")]
    return outcome


def _duel(contenders: Contenders, *names: str) -> Duel:
    print(f"Comparing {' with '.join(names)}.", file=sys.stderr, flush=True)
    first, second = map(contenders.find, names)
    present = [one for one, name in zip((first, second), names, strict=True) if "@" not in name]
    if len({one.evaluation["source"] for one in present if one.evaluation}) > 1:
        raise UserError(f"{' and '.join(names)} are runs of different sources, so they cannot be compared")
    return duel(first, second, present[0] if present else contenders.find(names[0].partition("@")[0]))


def _describe(found: Duel) -> Board:
    evaluation, lead, (first, second) = found.evaluation, found.lead, found.names
    scale, titles = SCORERS[evaluation["task"]].scale, SCORERS[evaluation["task"]].headline
    scores = [[name, f"{score * scale:.2f}"] for name, score in zip(found.names, found.scores, strict=True)]
    verdict = ("a real gain" if lead.size > 0 else "a real loss") if lead.is_real else "could be chance"
    remarks = [f"{first} against {second}: {lead.shown(scale)}: {verdict}"]
    if found.left_out is not None:
        rows = counted(found.rows + found.left_out, f"{evaluation['split']} row")
        remarks.insert(0, f"Of today's {rows}, {found.left_out:,} left out for being in either model's training data.")
    title = f"{evaluation['source']}: {counted(found.rows, evaluation['split'] + ' row')}"
    return Board(title, [["run", next(iter(titles.values()))], *scores], remarks)
