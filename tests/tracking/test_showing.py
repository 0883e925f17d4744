"""What MLflow's UI finds in the store."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.evaluation.projects import change, produce, result
from tests.tracking.servers import all_runs, dump
from tests.tracking.test_sync import RECORD, current, synced
from textmill.files import read_json, write_json
from textmill.pipeline.evaluate import run_evaluate
from textmill.project.ui import addresses
from textmill.tracking.cards import model_card
from textmill.tracking.journal import COMMIT
from textmill.tracking.store import Store

pytestmark = pytest.mark.usefixtures("project")


def logged_model(run):
    (output,) = Store().client.get_run(run.info.run_id).outputs.model_outputs
    return Store().client.get_logged_model(output.model_id)


def scores(logged):
    return {metric.key: metric.value for metric in logged.metrics}


def test_the_printed_address_names_a_saved_view_with_the_main_score():
    synced()
    found = re.search(
        r"on s +http://h/#/experiments/(\d+)/runs\?workflowType=machine_learning&\w+=(\w+)", addresses("http://h/")
    )
    view = json.loads(Store().client.get_experiment(found[1]).tags[f"mlflow.sharedViewState.{found[2]}"])
    assert json.loads(view["state"])["columnOrder"][0] == "metrics.`accuracy`"


def test_a_model_says_how_to_call_it_and_that_call_works():
    synced()
    client = Store().client
    card = client.get_registered_model("r").description
    assert 'inputs: "x0", "x1", "x2"' in card
    assert 'load_model("models:/r@current")' in card
    sample = json.loads(re.search(r"-d '(.*)'", card)[1])["inputs"]
    model = current()
    assert model.predict(sample) == model.predict(model.input_example)
    assert "On 20 test rows: Accuracy 100.00%" in client.get_model_version("r", "1").description
    client.update_registered_model("r", "Ours.")
    change("r", "train", seed=2)
    produce("r")
    synced()
    assert client.get_registered_model("r").description == "Ours."


def test_any_names_stay_inside_the_cards_code_and_its_length():
    names = [f"\n```\n<b>{at}" + "\x01" * 999 for at in range(999)]
    schema = {"task": "classification", "inputs": names, "target": names[0], "numeric": True}
    card = model_card("models:/r/1", read_json(RECORD), {"schema": schema, "targets": names})
    assert len(re.findall("^```", card, re.MULTILINE)) == 6
    assert "[[0.0] * 999]" in card
    assert len(card) < 5000  # A database's column.


def test_a_logged_model_has_its_name_version_and_scores():
    synced()
    (run,) = all_runs()
    logged = logged_model(run)
    assert (logged.name, json.loads(logged.tags["mlflow.modelVersions"])) == ("r", [{"name": "r", "version": 1}])
    assert scores(logged)["loss"] == result("r", "metrics.json")["loss"]
    assert len(Store().client.get_metric_history(run.info.run_id, "loss")) == 1


def test_a_run_has_its_data_and_the_kept_epochs_figures():
    record = read_json(RECORD) | {"best_epoch": 1}
    write_json(RECORD, record)
    run_evaluate("r")
    synced()
    (run,) = all_runs()
    assert run.data.metrics["best_valid_loss"] == record["history"][0]["valid_loss"] != run.data.metrics["valid_loss"]
    assert "epoch 1 of 3" in run.data.tags["mlflow.note.content"]
    assert {(one.dataset.name, one.tags[0].value) for one in run.inputs.dataset_inputs} == {
        ("s", "training"),
        ("s", "testing"),
    }


def test_a_clone_invents_no_commit_and_no_duration():
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in ["init", "-q"], [*who, "commit", "-q", "--allow-empty", "-m", "Unrelated"]:
        subprocess.run(["git", *command], check=True)
    synced()
    change("r", "evaluate", threshold=1)
    run_evaluate("r")
    synced()
    facts = [(run.info.status, run.info.end_time, run.data.tags.get(COMMIT)) for run in all_runs()]
    assert facts == [("FINISHED", None, None)] * 2


def test_a_new_report_replaces_the_old(monkeypatch):
    synced()
    monkeypatch.setattr("textmill.pipeline.evaluate.render_report", lambda *parts: "Newer")
    run_evaluate("r")
    assert synced() == ("1", [])
    assert len(all_runs()) == 1
    assert [file.read_text() for file in Path("mlruns").rglob("report.html")] == ["Newer"]


def test_a_deleted_run_comes_back_whole():
    synced()
    client = Store().client
    client.delete_run(all_runs()[0].info.run_id)
    assert synced() == synced() == ("2", [])
    (run,) = all_runs()
    assert client.get_model_version_by_alias("r", "current").run_id == run.info.run_id
    assert scores(logged_model(run))["accuracy"] == run.data.metrics["accuracy"]
    assert client.list_artifacts(run.info.run_id)


def test_a_store_of_an_earlier_release_is_filled_in():
    synced()
    with closing(sqlite3.connect("mlflow.db")) as db:
        db.executescript("""
            DELETE FROM inputs WHERE source_type = 'DATASET';
            DELETE FROM logged_model_metrics;
            DELETE FROM logged_model_tags WHERE tag_key = 'mlflow.modelVersions';
            DELETE FROM experiment_tags WHERE key LIKE 'mlflow.sharedViewState.%';
            DELETE FROM latest_metrics WHERE key LIKE 'best_valid%';
            UPDATE tags SET key = 'mlflow.source.git.commit' WHERE key = 'mlflow.source.name';
            UPDATE tags SET value = 'true' WHERE key = 'textmill.complete';
            UPDATE model_versions SET description = NULL;
            UPDATE model_version_tags SET value = 'older code';
        """)
    assert synced() == ("2", [])
    (run,), client = all_runs(), Store().client
    assert len(run.inputs.dataset_inputs) == 2
    assert "best_valid_loss" in run.data.metrics
    assert ("mlflow.source.name" in run.data.tags, COMMIT in run.data.tags) == (True, False)
    models = client.search_logged_models([run.info.experiment_id])
    assert [("mlflow.modelVersions" in one.tags, scores(one)["accuracy"]) for one in models] == [(True, 1)] * 2
    before = dump()
    synced()
    assert dump() == before


def test_an_upload_that_was_cut_short_leaves_no_logged_model(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("textmill.tracking.registry._save", Mock(side_effect=KeyboardInterrupt))
        synced()
    assert synced() == ("1", [])
    models = Store().client.search_logged_models([Store().experiment("s")])
    assert [model.status for model in models] == ["READY"]
