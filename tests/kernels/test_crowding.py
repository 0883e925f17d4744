"""The spare team of threads, which is there only while other programs crowd the cores."""

import sys
import threading
from contextlib import contextmanager

import psutil
import pytest
import torch

from textmill.kernels import crowding


def test_the_spare_team_comes_with_a_crowd_and_goes_after_a_long_calm(monkeypatch):
    teams, seen = [], []

    @contextmanager
    def spare_team():
        teams.append("spare")
        yield
        teams.pop()

    def looks(done):
        for crowded in "..x.x...x":
            yield crowded == "x"
            seen.append(len(teams))

    monkeypatch.setattr(crowding, "_spare_team", spare_team)
    monkeypatch.setattr(crowding, "_looks", looks)
    monkeypatch.setattr(crowding, "_CALM_LOOKS", 3)
    crowding._watch(threading.Event())
    assert seen == [0, 0, 1, 1, 1, 1, 1, 0, 1] and not teams


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's OpenMP spins so")
def test_a_spare_team_adds_threads_and_changes_no_result(two_threads):
    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    values = torch.randn(1 << 20, generator=torch.Generator().manual_seed(0))
    total, before = values.sum(), threads()
    with crowding._spare_team():
        assert len(threads() - before) >= 2
        assert torch.get_num_threads() == 2 and values.sum() == total
