"""What `textmill compare` shows of one model against another."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from textmill.cli.tables import Board
from textmill.errors import UserError
from textmill.evaluation.duel import Contender, Duel, duel
from textmill.evaluation.muteness import is_mute
from textmill.evaluation.overlap import counted
from textmill.evaluation.scorers import SCORERS
from textmill.project.contenders import Absent, Contenders
from textmill.workspace.params import read_params

_FEWEST_ROWS = 6
"""With fewer, even a loss on every row could be chance."""


@dataclass
class Outcome:
    boards: list[Board] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    worse: bool = False

    def add(self, found: Duel, fell_mute: bool) -> None:
        self.boards.append(_describe(found, fell_mute))
        self.worse |= fell_mute or (found.lead.is_real and found.lead.size < 0)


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
            outcome.add(*_duel(contenders, *runs))
            return outcome
        for run in runs or read_params()["runs"]:
            try:
                outcome.add(*_duel(contenders, run, f"{run}@{against}"))
            except Absent:
                outcome.boards.append(Board(f"{run} is new: {against} has no such run to compare it with."))
            except UserError as error:
                outcome.boards.append(Board(f"{run} could not be compared: {error}"))
                outcome.errors.append(str(error))
    outcome.boards = outcome.boards or [Board("The project has no runs.")]
    return outcome


def _duel(contenders: Contenders, *names: str) -> tuple[Duel, bool]:
    """With whether the first answers nothing, where the second does."""
    print(f"Comparing {' with '.join(names)}.", file=sys.stderr, flush=True)
    first, second = map(contenders.find, names)
    present = [one for one, name in zip((first, second), names, strict=True) if "@" not in name]
    if len({one.evaluation["source"] for one in present if one.evaluation}) > 1:
        raise UserError(f"{' and '.join(names)} are runs of different sources, so they cannot be compared")
    found = duel(first, second, present[0] if present else contenders.find(names[0].partition("@")[0]))
    if found.left_out and found.rows < min(found.left_out, _FEWEST_ROWS):
        raise UserError(
            f"{' or '.join(names)} has trained on all but {found.rows} of today's {found.evaluation['split']} rows, "
            "and so few could not show a loss; add new rows"
        )
    return found, _is_mute(first) and not _is_mute(second)


def _is_mute(one: Contender) -> bool:
    return is_mute(one.settings, lambda: one.bundle().folder)


def _describe(found: Duel, fell_mute: bool) -> Board:
    evaluation, lead, (first, second) = found.evaluation, found.lead, found.names
    scale, titles = SCORERS[evaluation["task"]].scale, SCORERS[evaluation["task"]].headline
    scores = [[name, f"{score * scale:.2f}"] for name, score in zip(found.names, found.scores, strict=True)]
    verdict = ("a real gain" if lead.size > 0 else "a real loss") if lead.is_real else "could be chance"
    remarks = [f"{first} against {second}: {lead.shown(scale)}: {verdict}"]
    if fell_mute:
        remarks.append(f"{first} cannot reach its precision and answers nothing, unlike {second}: a real loss")
    if found.left_out is not None:
        rows = counted(found.rows + found.left_out, f"{evaluation['split']} row")
        remarks.insert(0, f"Of today's {rows}, {found.left_out:,} left out for being in either model's training data.")
    title = f"{evaluation['source']}: {counted(found.rows, evaluation['split'] + ' row')}"
    return Board(title, [["run", next(iter(titles.values()))], *scores], remarks)
