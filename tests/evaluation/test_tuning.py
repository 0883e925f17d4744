"""The parts of a search: its space, its clock, its verdict, and its course against made-up trials."""

import signal
import time
from itertools import count
from typing import Literal

import numpy as np
import optuna
import pytest
from pydantic import Field

from textmill.config import parse
from textmill.errors import UserError
from textmill.evaluation.tuning import search
from textmill.evaluation.tuning.clock import OutOfTime, until
from textmill.evaluation.tuning.history import History, with_settings
from textmill.evaluation.tuning.space import current_settings, distributions, from_point, search_space, to_point
from textmill.evaluation.tuning.trials import Scored
from textmill.evaluation.tuning.verdict import verdict
from textmill.models import Classifier, ModelConfig, Size
from textmill.runtime.kinds import BUILT_IN
from textmill.serving.modules import model_class


def accuracy(sums):
    return float(sums[0] / sums[1])


def answers(rng, share, rows):
    return np.column_stack([rng.random(rows) < share, np.ones(rows)])


def space_of(kind, name, **train):
    configs = {"model": kind.Config(kind=name), "train": kind.Training(**train)}
    return search_space(kind, configs, {"lr": 0.01, "epochs": 8}), current_settings(configs)


def check_samples(kind, name):
    space, own = space_of(kind, name)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.add_trial(optuna.trial.create_trial(value=0, params=to_point(own, space), distributions=distributions(space)))
    for _ in range(40):
        settings = from_point(study.ask(distributions(space)).params, space)
        entry = with_settings({"model": {"kind": name}, "train": None}, settings)
        parse(kind.Config, entry["model"], "model")
        parse(kind.Training, entry["train"], "train")
    return space


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_kind_takes_every_point_of_its_space(name):
    space = check_samples(model_class(name), name)
    assert (set(space) == {"train.lr", "train.epochs"}) == (name in ("encoder", "seq2seq"))


class OwnConfig(ModelConfig):
    width: Size = 16_384
    layers: int = Field(1, ge=1)
    dropout: float = Field(0.9, gt=0, lt=1)
    gain: float = 2.0
    pooling: Literal["max", "mean"] = "max"
    biased: bool = True
    words: str = "words.txt"
    limit: int | None = None


class Own(Classifier):
    reads, Config = ("words",), OwnConfig


def test_an_own_kind_gets_a_space_from_its_settings_or_states_one():
    space = check_samples(Own, "own")
    assert {key[6:] for key in space if key.startswith("model.")} == set(OwnConfig.model_fields) - {
        "kind",
        "words",
        "limit",
    }
    assert space["model.width"] == [16_384, 8192] and space["model.layers"] == [1, 2]
    low, high = space_of(Own, "own", lr=1e-7)[0]["train.lr"]
    assert low < 1e-7 and high > 0.01  # A hopeless rate does not keep the search from the kind's default.

    def stating(space):
        return space_of(type("Stating", (Own,), {"search_space": space}), "own")[0]

    assert stating({"model.limit": [None, 3]}) == {"model.limit": [None, 3]}
    for wrong, cause in ({"model.widht": [1]}, "Did you mean"), ({"train.lr": (2, 1)}, "lowest"), ([], "must be a map"):
        with pytest.raises(UserError, match=cause):
            stating(wrong)


def test_the_clock_stops_what_would_never_end_and_leaves_ctrl_c_alone():
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(OutOfTime), until(time.monotonic() + 0.05):
        for _ in count():
            try:
                time.sleep(3600)
            except Exception:
                continue
    with pytest.raises(KeyboardInterrupt), until(time.monotonic() + 3600):
        signal.raise_signal(signal.SIGINT)
    assert signal.getsignal(signal.SIGINT) is before


def test_neither_rows_nor_seeds_pass_for_a_gain():
    rng = np.random.default_rng(0)

    def share_real(gain, seed_noise, rows):
        def folds(share):
            return [answers(rng, share + rng.normal(0, seed_noise), rows) for _ in range(5)]

        return np.mean([verdict(folds(0.7 + gain), folds(0.7), accuracy).is_real for _ in range(100)])

    assert share_real(0, 0, 30) <= 0.08
    assert share_real(0, 0.05, 2000) <= 0.1
    assert share_real(0.06, 0.005, 1000) >= 0.95
    same = [answers(rng, 0.7, 50)] * 5
    assert not verdict(same, same, accuracy).is_real


class MadeUp:
    """Each training takes a second of a made-up clock. Its accuracy is `truth(x)`, and it is scored on few rows."""

    folds, score = range(5), staticmethod(accuracy)

    def __init__(self, truth, seed=0):
        self.truth, self.rng, self.now, self.trainings = truth, np.random.default_rng(seed), 0.0, 0

    def on_valid(self, settings, rows=40):
        self.now, self.trainings = self.now + 1, self.trainings + 1
        table = answers(self.rng, self.truth(settings.get("model.x", 0.1)), rows)
        return Scored(accuracy(table.sum(0)), table)

    def on_fold(self, settings, fold):
        return self.on_valid(settings, 200)


@pytest.fixture
def run_search(tmp_path, monkeypatch):
    def run(trials, seconds, name="search"):
        clock = type("Clock", (), {"monotonic": staticmethod(lambda: trials.now), "time": time.time})
        monkeypatch.setattr(search, "time", clock)
        monkeypatch.setattr(search, "until", lambda end: until(time.monotonic() + 3600))
        history, end = History.open(tmp_path / name), trials.now + seconds
        quiet = [lambda *step: None] * 2
        found = search.Search(trials, {"model.x": (0.0, 1.0)}, {"model.x": 0.1}, history, end, *quiet).run()
        assert trials.now <= end
        return found, history.trials

    return run


def test_the_luckiest_of_equal_settings_is_seldom_taken_for_better(run_search):
    outcomes = [run_search(MadeUp(lambda x: 0.7, seed), 30, str(seed))[0] for seed in range(20)]
    assert sum(found.best is not None for found in outcomes) >= 15
    assert sum(bool(found.verdict and found.verdict.is_real) for found in outcomes) <= 2


def test_a_real_gain_is_found_past_failures_and_outlasts_a_later_call(run_search):
    def truth(x):
        return 0.5 + 0.4 * x if x < 0.8 else 1 / 0

    trials = MadeUp(truth)
    found, tried = run_search(trials, 40)
    assert found.verdict.is_real and found.verdict.folds == 5 and 0.4 < found.best.settings["model.x"] < 0.8
    assert any("ZeroDivisionError" in trial.failure for trial in tried)
    again, more = run_search(trials, 3)
    assert again.verdict.is_real and more[: len(tried)] == tried


def test_a_machine_that_slows_down_still_leaves_time_for_the_verdict(run_search):
    class Slowing(MadeUp):
        def on_valid(self, settings, rows=40):
            self.now += 3 * (self.now > 50)
            return super().on_valid(settings, rows)

    assert run_search(Slowing(lambda x: 0.3 if x == 0.1 else 0.9), 120)[0].verdict.is_real


def test_short_calls_add_up_to_a_verdict(run_search):
    trials = MadeUp(lambda x: 0.3 if x == 0.1 else 0.9)
    assert run_search(trials, 1)[0] == (None, None)
    found, _ = run_search(trials, 3)
    assert found.best and not found.verdict
    found, tried = run_search(trials, 4)
    assert found.verdict.is_real and found.verdict.folds == 3 and len(tried) == 2 and trials.trainings == 8


def test_own_settings_that_fail_are_an_error(run_search):
    with pytest.raises(UserError, match="own settings, training failed: ZeroDivisionError"):
        run_search(MadeUp(lambda x: 1 / 0), 10)
