import shutil
from pathlib import Path

import pytest

from tests.evaluation.projects import change, produce
from tests.tracking.servers import all_runs
from textmill.cli.promote import promote
from textmill.errors import UserError
from textmill.pipeline.evaluate import run_evaluate
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

pytestmark = pytest.mark.usefixtures("project")


def aliases():
    return {name: int(version) for name, version in Store().client.get_registered_model("r").aliases.items()}


def test_it_takes_the_workspaces_model_and_goes_back(capsys):
    promote("r")
    promote("r")
    assert capsys.readouterr().out.splitlines() == [
        "models:/r@production was not set, and is now version 1.",
        "models:/r@production is already version 1.",
    ]
    change("r", "train", seed=2)
    produce("r")
    promote("r")
    assert "from version 1 to version 2.\nTo go back: textmill promote r --version 1" in capsys.readouterr().out
    promote("r", 1)
    assert aliases() == {"current": 2, "production": 1}


def test_nothing_else_moves_it():
    promote("r")
    change("r", "evaluate", threshold=1)
    run_evaluate("r")
    list(sync(["r"]))
    assert aliases() == {"current": 2, "production": 1}
    for run in all_runs():
        Store().client.delete_run(run.info.run_id)
    change("r", "train", seed=2)
    produce("r")
    list(sync(["r"]))
    assert aliases() == {"current": 3, "production": 1}


def test_a_model_that_answers_nothing_needs_its_version():
    promote("r")
    change("r", "evaluate", precision=0.999)
    run_evaluate("r")
    with pytest.raises(UserError, match=r"answers nothing.* --version 2"):
        promote("r")
    assert aliases()["production"] == 1
    promote("r", 2)
    assert aliases()["production"] == 2


def test_what_cannot_be_served_is_refused():
    promote("r")
    with pytest.raises(UserError, match="has no version 7; give --version one of 1"):
        promote("r", 7)
    for name in "other", "it's/odd":
        with pytest.raises(UserError, match=r"MLflow has no model .* It has r$"):
            promote(name)
    Path("artifacts/runs/r/model/weights.safetensors").write_bytes(b"cut")
    shutil.rmtree("mlruns")
    with pytest.raises(UserError, match=r"nothing was promoted: .* is damaged"):
        promote("r")
    with pytest.raises(UserError, match="are gone"):
        promote("r", 1)
    assert aliases()["production"] == 1
