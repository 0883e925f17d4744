"""Made-up tickets with several columns and several labels, and projects that `textmill add` sets up for them."""

import csv
import random
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from tests.evaluation.projects import produce, stage
from tests.pretrained.tiny import FILLERS, HINTS, save_encoder
from textmill.cli.main import app
from textmill.errors import UserError
from textmill.project import adding
from textmill.project.create import create_project
from textmill.workspace.params import read_params

TEAMS = sorted(HINTS)


def text_about(teams, rng):
    words = [rng.choice(HINTS[team]) for team in teams] + rng.choices(FILLERS, k=rng.randint(3, 6))
    return " ".join(rng.sample(words, len(words)))


def tagged(count, seed=0):
    """Each row has up to three labels, and some have none."""
    rng = random.Random(seed)
    for _ in range(count):
        teams = [team for team, share in zip(TEAMS, (0.5, 0.3, 0.15), strict=True) if rng.random() < share]
        yield {"text": text_about(teams, rng), "tags": ",".join(teams)}


def write_table(path, rows):
    rows = list(rows)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows


def command(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    if result.exit_code:
        raise UserError(result.output)
    return result.stdout


def new_project(folder):
    """For a fixture. It stands in the project, in which `add` runs no DVC, and `../bert` is a tiny encoder."""
    create_project(folder / "project")
    save_encoder(folder / "bert")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "project")
        patch.setattr(adding, "dvc", lambda *arguments: None)
        yield folder / "project"


def add_and_train(source, kind, options="", **train):
    """Returns the run's name. `options` are those of `add`, for a source that is new."""
    options = "" if source in read_params()["sources"] else options
    command("add", source, *options.split(), "--model", kind, *["--pretrained", "../bert"] * (kind == "encoder"))
    run = f"{source}-{kind}"
    set_params(run, "train", **({"lr": 0.005, "epochs": 6} if kind == "encoder" else {}) | train)
    stage("fetch", source)
    for name in "tokenize_text", "vocab", "numericalize":
        stage(name, read_params()["runs"][run]["dataset"])
    produce(run)
    return run


def set_params(run, group, **values):
    yaml = YAML()
    params = yaml.load(Path("params.yaml"))
    params["runs"][run][group].update(values)
    yaml.dump(params, Path("params.yaml"))
