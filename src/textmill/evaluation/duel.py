"""Two models on the same rows, of which either may be from the past."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from textmill.errors import UserError
from textmill.evaluation.bootstrap import Lead, Score, paired_lead
from textmill.evaluation.learned import Learned
from textmill.evaluation.scorer import on_labels_of
from textmill.evaluation.scorers import SCORERS
from textmill.runtime.bundle import Bundle
from textmill.runtime.records import regrouped
from textmill.runtime.schema import Schema
from textmill.serving.loading import load_predictor

_BLOCK = 256
Answers = Sequence[Sequence[str]]
"""The input, expected and predicted text of each row."""


class Contender(ABC):
    """A trained model, wherever it is kept. Each part is fetched only if it is asked for."""

    name: str
    schema: Schema
    data: str
    """As in `Learned`."""
    settings: Mapping[str, Any]
    evaluation: dict[str, Any] | None = None

    @abstractmethod
    def learned(self) -> Learned: ...

    @abstractmethod
    def bundle(self) -> Bundle: ...

    def answers(self) -> Answers:
        """Those of its `evaluation`, if it has one."""
        raise NotImplementedError


@dataclass(frozen=True)
class Duel:
    names: tuple[str, str]
    evaluation: dict[str, Any]
    """The one whose rows were used."""
    rows: int
    left_out: int | None
    """None if the two have the same data."""
    scores: tuple[float, float]
    lead: Lead
    """Of the first."""


def duel(first: Contender, second: Contender, today: Contender) -> Duel:
    """On the rows that `today` was evaluated on."""
    assert today.evaluation
    rows, pair = today.answers(), (first, second)
    inputs = [_inputs_for(one, today, [row[0] for row in rows]) for one in pair]
    fair, changed = np.ones(len(rows), bool), not first.data == second.data == today.data
    if changed or today.evaluation["split"] != "test":
        for one, texts in zip(pair, inputs, strict=True):
            fair &= ~one.learned().holds(texts)
    if not fair.any():
        raise UserError(
            f"{first.name} or {second.name} has trained on every one of today's {today.evaluation['split']} rows, "
            "so none can compare them; add new rows"
        )
    (ours, score), (theirs, _) = (
        _statistics(one, today.evaluation, rows, texts, fair) for one, texts in zip(pair, inputs, strict=True)
    )
    return Duel(
        (first.name, second.name),
        today.evaluation,
        int(fair.sum()),
        int(np.sum(~fair)) if changed or not fair.all() else None,
        (score(ours.sum(0)), score(theirs.sum(0))),
        paired_lead(ours, theirs, score),
    )


def _inputs_for(one: Contender, today: Contender, inputs: list[str]) -> list[str]:
    """A model gets the columns that it knows, in its own order."""
    old, new = one.schema, today.schema
    if (old.task, old.numeric) != (new.task, new.numeric):
        raise UserError(f"{one.name} is for another kind of data than {today.name}, so they cannot be compared")
    return regrouped(inputs, new, old, one.name)


def _statistics(
    one: Contender, evaluation: dict[str, Any], rows: Answers, inputs: list[str], fair: np.ndarray
) -> tuple[np.ndarray, Score]:
    """A model that was evaluated on these very rows need not run again."""
    statistics = SCORERS[evaluation["task"]].statistics
    if one.evaluation and one.evaluation["rows_digest"] == evaluation["rows_digest"]:
        table, score = statistics(map(list, one.answers()), on_labels_of(evaluation, one.evaluation))
        return table[fair], score
    chosen = np.flatnonzero(fair).tolist()
    answers = zip(chosen, _predict(one, [inputs[at] for at in chosen]), strict=True)
    return statistics(([*rows[at][:2], answer] for at, answer in answers), evaluation)


def _predict(one: Contender, inputs: list[str]) -> list[str]:
    """With no `precision`, since accuracy counts the likeliest label whether or not it is sure enough to be given."""
    settings = {name: value for name, value in one.settings.items() if name != "precision"}
    predictor, answers = load_predictor([one.bundle()], settings, f"{one.name}: evaluate"), []
    with tqdm(total=len(inputs), desc=one.name, unit="row", leave=False, delay=1, disable=None) as bar:
        for start in range(0, len(inputs), _BLOCK):
            answers += predictor.answer(inputs[start : start + _BLOCK])[0]
            bar.update(len(answers) - bar.n)
    return answers
