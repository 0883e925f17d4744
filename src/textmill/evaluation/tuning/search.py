"""A search within a time: trials that Optuna proposes, and then a second test of the best."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import optuna
from optuna.trial import TrialState, create_trial

from textmill.errors import UserError
from textmill.evaluation.tuning.clock import OutOfTime, until
from textmill.evaluation.tuning.history import History, Settings, Trial
from textmill.evaluation.tuning.space import Space, distributions, from_point, to_point
from textmill.evaluation.tuning.trials import Trials
from textmill.evaluation.tuning.verdict import FEWEST_FOLDS, Verdict, verdict

MOST_TRIALS = 200
"""In one call. More would mostly fit the validation rows."""
_RANDOM_TRIALS, _RECENT = 6, 5
_SLOWEST = 6
"""A trial is stopped when it has taken this many times as long as the run's own settings, and two seconds."""


class Outcome(NamedTuple):
    best: Trial | None
    """None if no trial beat the run's own settings on the validation rows."""
    verdict: Verdict | None
    """None if there was no time for one."""


@dataclass
class Search:
    trials: Trials
    space: Space
    own: Settings
    """The run's own values of the settings in `space`."""
    history: History
    deadline: float
    """As `time.monotonic()` counts."""
    on_trial: Callable[[Trial], None]
    on_fold: Callable[[Trial, int], None]

    def run(self) -> Outcome:
        if not self.history.trials or self.history.trials[0].merit is None:
            self.history.trials = []
            if (first := self._try(self.own, self.deadline)).merit is None:
                if self._left() > 0:
                    raise UserError(f"with the run's own settings, training {first.failure}")
                return Outcome(None, None)
        self._explore()
        if best := self._challenger():
            self._confirm(best)
        return self._outcome(best)

    def _explore(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        done, ranges = self.history.trials, distributions(self.space)
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=len(done))
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in done:
            with suppress(ValueError, TypeError):  # The space that a kind states need not hold the run's own settings.
                point = to_point(trial.settings, self.space)
                study.add_trial(
                    create_trial(state=_state(trial), value=trial.merit, params=point, distributions=ranges)
                )
        for _ in range(MOST_TRIALS):
            if (spare := self._left() - self._reserve()) < median(one.seconds for one in self._finished()):
                return
            asked = study.ask(ranges)
            settings = from_point(asked.params, self.space)
            end = time.monotonic() + min(spare, _SLOWEST * done[0].seconds + 2)
            trial = next((one for one in done if one.settings == settings), None) or self._try(settings, end)
            study.tell(asked, trial.merit, _state(trial))

    def _try(self, settings: Settings, end: float) -> Trial:
        trial, started = Trial(len(self.history.trials), settings, time.time()), time.monotonic()
        self.history.trials.append(trial)
        self.history.save()
        try:
            with until(end):
                merit, statistics = self.trials.on_valid(_changes(trial))
            if not math.isfinite(merit):
                raise UserError("its answers are not numbers")
            trial.merit, trial.score, trial.failure = merit, self.trials.score(statistics.sum(0)), ""
        except OutOfTime:
            trial.failure = "was stopped for time"
        except Exception as error:  # Settings that a kind cannot take must not end the search.
            trial.failure = f"failed: {error if isinstance(error, UserError) else repr(error)}"
        trial.seconds = time.monotonic() - started
        self.history.save()
        self.on_trial(trial)
        return trial

    def _confirm(self, best: Trial) -> None:
        for fold in range(len(self.trials.folds)):
            for trial in self.history.trials[0], best:
                if self.history.has_fold(trial, fold):
                    continue
                if self._left() < self._seconds(trial) / 2:
                    return
                self.on_fold(trial, fold)
                try:
                    with until(self.deadline):
                        statistics = self.trials.on_fold(_changes(trial), fold).statistics
                except OutOfTime:
                    return
                except Exception as error:
                    best.merit, best.failure = None, f"could not be tested again: {error}"
                    self.history.save()
                    return self.on_trial(best)
                self.history.save_fold(trial, fold, statistics)

    def _outcome(self, best: Trial | None) -> Outcome:
        """A gain that an earlier call showed to be real stands, unless this call's best is one too."""
        own, outcomes = self.history.trials[0], []
        for trial in self._ahead():
            folds = [fold for fold in range(len(self.trials.folds)) if self.history.has_fold(trial, fold)]
            if len(folds) >= FEWEST_FOLDS:
                new, old = ([self.history.fold(one, fold) for fold in folds] for one in (trial, own))
                outcomes.append(Outcome(trial, verdict(new, old, self.trials.score)))
        real = [found for found in outcomes if found.verdict and found.verdict.is_real]
        return next(iter(real + [found for found in outcomes if found.best is best]), Outcome(best, None))

    def _challenger(self) -> Trial | None:
        """The best that there is time to test again, or else the best, whose test a later call can finish."""
        ahead = self._ahead()
        return next(iter([one for one in ahead if self._cost(one, FEWEST_FOLDS) <= self._left()] + ahead), None)

    def _reserve(self) -> float:
        """The time to keep for the second test. A slow kind gets fewer folds, so that it has some trials too."""
        if not (ahead := self._ahead()):
            return 0.0
        half = (sum(trial.seconds for trial in self.history.trials) + self._left()) / 2
        ample = 2 * self._cost(ahead[0], len(self.trials.folds))  # A search that ends untested has found nothing.
        return max(self._cost(ahead[0], FEWEST_FOLDS), min(ample, half))

    def _cost(self, best: Trial, folds: int) -> float:
        missing = [(one, fold) for one in (self.history.trials[0], best) for fold in range(folds)]
        return sum(self._seconds(one) for one, fold in missing if not self.history.has_fold(one, fold))

    def _seconds(self, trial: Trial) -> float:
        """What it would take now. The first trial also waited for imports, and the machine may have become busier."""
        times = [one.seconds for one in self._finished()]
        slowing = max(1.0, median(times[-_RECENT:]) / median(times))
        return slowing * (trial.seconds if trial.number else min(trial.seconds, 2 * median(times)))

    def _finished(self) -> list[Trial]:
        return [trial for trial in self.history.trials if trial.merit is not None]

    def _ahead(self) -> list[Trial]:
        """The trials that beat the run's own settings, best first."""
        ranked = sorted(self._finished(), key=lambda trial: -(trial.merit or 0))
        return ranked[: ranked.index(self.history.trials[0])]

    def _left(self) -> float:
        return self.deadline - time.monotonic()


def _changes(trial: Trial) -> Settings:
    """The run's own settings stay as they are written, so that `auto` still follows the rows."""
    return trial.settings if trial.number else {}


def _state(trial: Trial) -> TrialState:
    """Optuna steers away from a pruned trial, but would ignore a failed one."""
    return TrialState.PRUNED if trial.merit is None else TrialState.COMPLETE
