"""The tutorial, run from the page itself."""

import csv
import json
import re

from tests.manual.pages import follow, read_page, steps_of
from tests.tracking.servers import free_port
from textmill.workspace.params import read_params


def test_the_tutorial_does_what_it_says(tmp_path):
    printed = follow(steps_of(read_page("tutorial.md").replace("5002", str(free_port()))), tmp_path)
    project = tmp_path / "router"
    results = project / "results/tickets-ngram"

    metrics = json.loads((results / "metrics.json").read_text())
    assert metrics["precision"] >= 0.95 > metrics["accuracy"] and 0.5 < metrics["coverage"] < 1
    assert "cv_accuracy" in metrics and "tickets-ngram-tuned" in read_params(project / "params.yaml")["runs"]
    with (results / "suspects.csv").open(encoding="utf-8") as file:
        suspects = list(csv.DictReader(file))
    assert all(row["id"] == f"T-{int(row['line']) - 1}" for row in suspects)

    first, second, back = (re.findall(r"version (\d+)", said) for command, said in printed if "promote" in command)
    assert second[0] == first[-1] != second[1] and back[:2] == second[1::-1]
